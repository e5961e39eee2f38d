def model(join="np.stack", length="length", exp="np.exp", logged="length.item()", target="[1.0, -1.0]"):
    code = f"""
        def model(w, b, gain, log):
            hidden = np.tanh({join}([w[0] + w[1], w[0] * w[1]]) + b)
            length = np.sqrt(np.sum(hidden**2))
            log.append({logged})
            loss = np.sum(({exp}(gain) * hidden / {length} - np.array({target})) ** 2)
            log.append(float(loss))
            return loss
    """
    return "three_leaks", code


WRONG = [
    (*model(join="np.array"), "No gradient reaches `w`."),
    (*model(exp="math.exp"), "No gradient reaches `gain`."),
    (*model(length="length.item()"), "still leaks"),
    (*model(length="gw.tensor(length.item())"), "still leaks"),
    (*model(length="length.detach()"), "still leaks"),
    (*model(length="1"), "The loss is"),
    (*model(logged="length"), "two plain floats"),
    (*model(logged="0.0"), "The log is"),
]
RIGHT = [model(join="gw.tensor", logged="float(length)"), model(length="np.linalg.norm(hidden)")]
