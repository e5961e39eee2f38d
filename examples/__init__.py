"""Scripts to open in the app. The home screen lists each by its docstring: a title, a blank line and a summary."""

NAMES = ("argmax", "one_neuron", "mlp", "rnn", "curve_fit", "digits", "attention", "torch_router")

# argmax.py is the README's listing, line for line, so its docstring stands here.
DOCSTRINGS = {
    "argmax": "A gradient lost at argmax\n\nOne variable reaches the loss only through argmax, and gets None."
}
