"""What to do about each cause, by its code, in the words of the user's library."""

from __future__ import annotations

from collections.abc import Collection

from gradwalk.engine.errors import ESCAPE_ADVICE
from gradwalk.model.walk import EXPRESSION

IF_INTENDED = "If another loss trains it, all is well."
LOOK_INSIDE = "Run that part as plain PyTorch code, and gradwalk can look inside."
KEEP_IN_RANGE = "Keep its inputs in range: lower the learning rate, scale the data, or use a wider dtype."
LOGS = ["in log", "in log2", "in log10"]
KEEP_A_FLOAT = "Keep it a float. To round and still train, write x + (torch.round(x) - x).detach()."

NUMPY = ESCAPE_ADVICE | {
    "constant": "To get one, make it with gw.tensor(…, requires_grad=True).",
    "unused": "Check that it is used on the way to the loss, and that no result is dropped.",
    "int_variable": "Make {label} a float: write 1.0 for 1, or pass dtype=float.",
    "argmax": "To train it, weight all the choices with gw.softmax instead of picking one.",
    "comparison": "To train it, use a soft step such as gw.sigmoid(a - b).",
    "int_dtype": "Keep it a float. To round and still train, write x + gw.stop_gradient(np.round(x) - x).",
    "detach": f"If it should learn, remove the detach. {IF_INTENDED}",
    "no_grad": f"If it should learn, move that line out of the no_grad block. {IF_INTENDED}",
    "exponent": "Check the exponent.",
    "flat": "To train through it, pass the gradient straight on: x + gw.stop_gradient(np.{step}(x) - x).",
    "saved": "{advice}",
    # Findings of missing gradients
    "no_variables": "Make what should learn with gw.tensor(…, requires_grad=True).",
    **dict.fromkeys(["all_frozen", "escaped"], "{culprit:fix}"),
    "rebound": "Give the result a name of its own, or do the arithmetic before gw.tensor. "
    "To update the variable, do so in place under gw.no_grad(), as in `{name} -= step`.",
    # NaN and infinity. The advice for the op that they arise "in" goes before that for the code.
    **dict.fromkeys(["sum_overflows", "share_overflows", "bad_seed", "bad_slope", "zero_upstream"], KEEP_IN_RANGE),
    **dict.fromkeys(["masked", "bad_elements", "bad_result"], KEEP_IN_RANGE),
    "bad_pullback": "Its derivative may not exist here, as for repeated eigenvalues, or it overflows.",
    "unsafe_input": "Give {op} a safe input, such as np.where(condition, {source:code}, 1.0), "
    "and keep the {mask_op} after it.",
    "bad_constant": "For a mask, use a large finite number such as -1e9, and check that no row is masked whole.",
    "bad_variable": "An earlier update may have put it there: run with --until nan.",
    "bad_data": "Clean the data first.",
    **dict.fromkeys(
        LOGS,
        "Keep the input above 0, as in np.log(x + 1e-12). A saturated sigmoid or softmax gives exactly 0 or 1: "
        "use gw.cross_entropy or np.logaddexp on the scores.",
    ),
    "in sqrt": "Keep the input above 0, as in np.sqrt(x + 1e-12). For a length, use np.linalg.norm.",
    "in divide": "Keep the divisor away from 0, for example by adding 1e-12.",
    "in exp": "Subtract the maximum first, or use gw.softmax, gw.logsumexp or gw.sigmoid.",
    "in power": "Keep the base above 0, and the result within the dtype's range.",
    "in mean": "Check that it is not empty.",
    **dict.fromkeys(
        ["in softmax", "in log_softmax"], "Check that no row is masked whole: a row of nothing but -inf has no softmax."
    ),
    **dict.fromkeys(
        ["in cross_entropy", "in nll_loss"], "Check that not every label is ignored, and that the scores are finite."
    ),
    **dict.fromkeys(["in std", "in var"], "It needs at least two elements, and has no slope when they are all equal."),
    **dict.fromkeys(["in arcsin", "in arccos", "in arctanh"], "Clip the input to just inside -1 and 1."),
    **dict.fromkeys(["in logit", "in ndtri"], "Clip the input to just inside 0 and 1."),
    "in erfinv": "Clip the input to just inside -1 and 1.",
    "in xlogy": "Keep the second input above 0, for example by adding 1e-12: at 0 it has no slope.",
    "in xlog1py": "Keep the second input above -1: at -1 it has no slope.",
    "in gamma": "Keep the input above 0, and work with its logarithm, gammaln, which does not overflow.",
    **dict.fromkeys(["in gammaln", "in digamma", "in betaln"], "Keep its inputs above 0."),
    # Zeros
    "shares_cancel": "The loss may not depend on it at all, as in x - x, or this is its minimum.",
    "empty": "If this batch simply has no rows for it, all is well.",
    "zero_seed": "Check the gradient that you passed in.",
    "lone_softmax": "Check its axis: over an axis of length 1, a softmax is always 1.",
    "user_rule": "If that is not its true slope, repair the rule. gw.check_grads can tell.",
    "copies_cancel": "The loss may not depend on it at all, like a bias before a normalisation.",
    "dead_relu": "Start from other weights, lower the learning rate, or leak a little: np.maximum(x, 0.01 * x).",
    "never_picked": "Start inside the range that gets through.",
    "never_wins": "Only the winner gets a gradient. To train them all, weight them with a softmax.",
    "never_taken": "Check the condition.",
    **dict.fromkeys(["overwritten", "never_read"], "Check the index."),
    "saturated": "Scale the inputs or the starting weights down.",
    "false_mask": "Start from other weights, or check the condition.",
    "zero_factor": "If those are weights, start them from small random numbers, unless they learn first, as in LoRA.",
    "left_out": "Check which elements it should keep.",
    "terms_cancel": "This may be the minimum. If not, check the data and any mask.",
    "zero_slope": "If this is the minimum, all is well. If not, start from another point.",
    # The user's own rules
    "wrong_rule": "Repair that line, and test the rule with gw.check_grads.",
    "straight_through": "That is the usual way to train through a step, and no fault.",
    **dict.fromkeys(["clips", "scales", "reverses", "stops"], "If that is what it is for, all is well."),
    # Sizes and kinks
    "underflow": "Multiply the loss by a large number and divide the gradient by it in {wider}, or work in {wider}.",
    "vanishing": "Start the weights larger or the inputs of tanh and sigmoid smaller, use ReLU, "
    "or add skip connections.",
    "exploding": "Lower the learning rate, start the weights smaller, scale the data, or clip the gradient.",
    "kink": "Move the values off the kink, for example by starting at random.",
}

TORCH = NUMPY | {
    "constant": "To get one, make it with requires_grad=True.",
    "argmax": "To train it, weight all the choices with torch.softmax instead of picking one.",
    "comparison": "To train it, use a soft step such as torch.sigmoid(a - b).",
    "int_dtype": KEEP_A_FLOAT,
    "cast": KEEP_A_FLOAT,
    "flat": "To train through it, pass the gradient straight on: x + (torch.{step}(x) - x).detach().",
    "random": "Draw the noise on its own, as in mean + std * torch.randn_like(std), or use a distribution's rsample().",
    "data": "If it should learn, remove the .data.",
    "set_grad_enabled": "Switch gradients on again before it, or use `with torch.no_grad():`, which does so itself.",
    "library_detach": "Use the parameter or the computed tensor itself.",
    "gradient": "Pass create_graph=True.",
    "library_no_grad": "For a sample that passes a gradient, use rsample(). "
    "Otherwise look for a version of it that keeps the graph.",
    "inference_mode": "If it should learn, move that line out of the block.",
    "no_derivative": "Use a smooth stand-in for it, or a torch.autograd.Function.",
    "checkpoint": "Pass use_reentrant=False.",
    "returns_none": "Make it return that input's gradient.",
    "copy": "Use the tensor itself, and torch.stack to join several.",
    "new_leaf": "Use the computed tensor itself: asking for a gradient again does not bring its history back.",
    "written": "Use the computed tensor in the parameter's place, for example through torch.func.functional_call.",
    "silent_escape": "Use the torch function, and torch.stack to join tensors. "
    "If it is only for logging, call .item() first.",
    "branch": "A branch passes no gradient to its condition. Blend the branches with torch.sigmoid to train it.",
    "frozen": "To train it, call .requires_grad_() on it.",
    "asked_late": "Set requires_grad first.",
    "deepcopy": "To train it through other values, use torch.func.functional_call.",
    "idle_layer": "Call it in forward, or remove it. If another pass calls it, all is well.",
    "skipped_step": "It then lowers the scale, so a few such steps are no fault.",
    "let_go": "Try an earlier pass, or a smaller batch.",
    **dict.fromkeys(["unknown", "unseen", "differs", "unseen_zero"], LOOK_INSIDE),
    "unseen_branch": "If only the branch that was not taken uses it, all is well. "
    "Otherwise write a plain `if`, and gradwalk can look inside.",
    "no_variables": "Make what should learn with requires_grad=True.",
    "rebound": "Compute, convert or move it before it asks for a gradient, "
    "or update in place under torch.no_grad(), as in `{name} -= step`.",
    "unsafe_input": "Give {op} a safe input, such as torch.where(condition, {source:code}, 1.0), "
    "and keep the {mask_op} after it.",
    **dict.fromkeys(
        LOGS,
        "Keep the input above 0, as in torch.log(x + 1e-12). A saturated sigmoid or softmax gives exactly 0 or 1: "
        "use F.cross_entropy or F.binary_cross_entropy_with_logits on the scores.",
    ),
    "in sqrt": "Keep the input above 0, as in torch.sqrt(x + 1e-12). For a length, use torch.linalg.norm.",
    "in exp": "Subtract the maximum first, or use torch.softmax, torch.logsumexp or torch.sigmoid.",
    "user_rule": "If that is not its true slope, repair the rule. torch.autograd.gradcheck can tell.",
    "wrong_rule": "Repair that line, and test the rule with torch.autograd.gradcheck.",
    "dead_relu": "Start from other weights, lower the learning rate, or leak a little: F.leaky_relu(x).",
}

# An expression has no modules and no statements.
TYPED = NUMPY | {
    "constant": "To get one, give it a name and a value, as in c=2.5.",
    "no_variables": "Give what should learn a name and a value, as in x=2.5.",
    "argmax": "To train it, weight all the choices with softmax instead of picking one.",
    "comparison": "To train it, use a soft step such as sigmoid(a - b).",
    "int_dtype": "Keep it a float. To round and still train, write x + stop_gradient(round(x) - x).",
    "flat": "To train through it, pass the gradient straight on: x + stop_gradient({step}(x) - x).",
    "unsafe_input": "Give {op} a safe input, such as where(condition, {source:code}, 1.0), "
    "and keep the {mask_op} after it.",
    "bad_variable": "Give it a finite value.",
    **dict.fromkeys(
        LOGS,
        "Keep the input above 0, as in log(x + 1e-12). A saturated sigmoid or softmax gives exactly 0 or 1: "
        "use log_softmax or logaddexp on the scores.",
    ),
    "in sqrt": "Keep the input above 0, as in sqrt(x + 1e-12). For a length, use norm.",
    "in exp": "Subtract the maximum first, or use softmax, logsumexp or sigmoid.",
    "dead_relu": "Start from other values, or leak a little: maximum(x, 0.01 * x).",
}


def advice_for(backend: str, files: Collection[str]) -> dict[str, str]:
    """The table for code with this backend, in these files. Each entry is a template for the cause's facts."""
    return TORCH if backend == "torch" else TYPED if EXPRESSION in files else NUMPY
