"""Run a function once on fresh variables, ready to be differentiated in either direction."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gradwalk.engine import pytrees
from gradwalk.engine.arrays import Array, cast
from gradwalk.engine.backends.device_array import DeviceArray
from gradwalk.engine.core.backward import as_tensor, pull_back
from gradwalk.engine.core.forward import push_forward
from gradwalk.engine.core.node import Node, Variable, ancestors, by_age
from gradwalk.engine.core.prune import Pruning
from gradwalk.engine.core.record import constant, to_node
from gradwalk.engine.core.scope import current, scoped
from gradwalk.engine.core.tangents import SymbolicZero
from gradwalk.engine.core.tensor import Tensor
from gradwalk.engine.errors import GradwalkError, at_line, warn
from gradwalk.engine.inputs import make_input
from gradwalk.engine.numpy_api.dispatch import composite
from gradwalk.engine.numpy_api.escapes import escape, escapes_before
from gradwalk.engine.tracking.dead_ends import warn_of_escapes
from gradwalk.engine.tracking.locations import here
from gradwalk.engine.tracking.release_inputs import variables_behind
from gradwalk.engine.transforms.backward import gradients_of


class Linearization:
    """`f(*args)`, with the arguments at `positions` as variables.

    The variables are new nodes, so a pass stops at them even if `f` also captures the tensor that it was given.
    That keeps nested derivatives apart.
    """

    def __init__(
        self, f: Callable[..., Any], args: Sequence[Any], positions: Sequence[int], kwargs: dict, has_aux: bool = False
    ) -> None:
        self.variables: list[Variable] = []
        arguments = list(args)
        for position in dict.fromkeys(positions):
            arguments[position] = as_variables(args[position], parameter_name(f, position), self.variables)
        self.arguments = [nodes_of(arguments[position]) for position in positions]
        with scoped(no_grad=False, in_transform=True):
            result = f(*arguments, **kwargs)
            if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
                raise GradwalkError(at_line("with has_aux=True the function must return a pair: (result, extras)."))
            result, aux = result if has_aux else (result, None)
            if any(leaf is None for leaf in pytrees.leaves(result)):
                raise GradwalkError(at_line("the function returned None. Return the value to differentiate."))
            self.result = pytrees.map_leaves(to_node, result)
        self.aux = nodes_of(aux)
        self.outputs: list[Node] = pytrees.leaves(self.result)
        extras = [leaf for leaf in pytrees.leaves(self.aux) if isinstance(leaf, Node)]
        self.pruning = Pruning(self.outputs, self.variables, extras)
        for node in self.variables:
            node.is_stale = True
        self._has_outer_variable = self._passes_gradient_outwards([*self.outputs, *extras])
        if current().tape and not self.is_nested():  # The results are plain, but a walk can still blame these cuts.
            for cut in self.pruning.order:
                if cut.cut and _has_open_variable(cut):
                    escape(cut, "gw.grad")

    def _passes_gradient_outwards(self, results: list[Node]) -> bool:
        """Whether a gradient could get from an argument or a result to a variable further out. A cut passes none."""
        if any(_awaits_gradient(source) for variable in self.variables for source in variable.inputs):
            return True
        pruning = self.pruning
        oldest, own = pruning.oldest, pruning.variable_set
        outside = [x for x in pruning.order if x.serial < oldest or (type(x) is Variable and x not in own)]
        waiting = set(filter(_awaits_gradient, outside))
        return bool(waiting) and not waiting.isdisjoint(
            ancestors(results, lambda node: pruning.parents(node) if node.requires_grad else ())
        )

    def warn_of_lost_gradients(self, of_integers: bool = True) -> None:
        """Warn where a variable's gradient is lost, and the user can hardly have meant it."""
        for node in self.variables:
            if node.cut and of_integers:
                warn(f"{node.params['name']} is {node.dtype}, which has no gradient. Pass a float, as in 3.0.", here())
        if self.outputs:
            escapes = escapes_before(max(self.outputs, key=by_age), self.variables)
            warn_of_escapes(escapes, self.pruning, lambda node: not self.pruning.arrives_at(node))

    def is_nested(self, seeds: Sequence[Any] = ()) -> bool:
        """Whether results must stay tensors, because something further out will differentiate or compile them."""
        carried = self._has_outer_variable or any(
            isinstance(seed, Tensor) and seed.node.requires_grad for seed in seeds
        )
        return current().deferred or (carried and not current().no_grad)

    def pull(self, cotangents: Sequence[Array]) -> dict[Node, Array]:
        """The gradient of each variable that gets one, given one cotangent for each output."""
        nested = self.is_nested(cotangents)
        seeds = _seeds(self.outputs, cotangents, nested)
        targets = dict.fromkeys(self.variables)
        if not nested:
            return gradients_of(targets, self.pruning, seeds)

        def record_pass() -> dict[Node, Array]:
            return {x.node: x.gradient for x in pull_back(self.pruning, seeds, as_tensor) if x.node in targets}

        with np.errstate(all="ignore"):
            return composite(record_pass, "grad")()

    def push(self, tangents: Sequence[Array]) -> dict[Node, Array]:
        """The tangent of each output that gets one, given one tangent for each variable."""
        with scoped(no_grad=False), np.errstate(all="ignore"):
            return push_forward(self.pruning, _seeds(self.variables, tangents, nested=True))


def _awaits_gradient(node: Node) -> bool:
    return node.requires_grad and _has_open_variable(node)


def _has_open_variable(node: Node) -> bool:
    """Whether `node` is computed from a variable whose gradient may yet be asked for."""
    return any((variable := reference()) and not variable.is_stale for reference in variables_behind(node))


def _seeds(nodes: Sequence[Node], tangents: Sequence[Array], nested: bool) -> dict[Node, Array]:
    seeds: dict[Node, Array] = {}
    for node, tangent in zip(nodes, tangents, strict=True):
        if isinstance(tangent, SymbolicZero) or node.cut:
            continue
        seed = to_node(tangent)
        if seed.shape != node.shape:
            raise GradwalkError(
                at_line(f"a tangent of shape {seed.shape} was given for a value of shape {node.shape}.")
            )
        tangent = Tensor(seed) if nested else np.asarray(seed.value)
        tangent = tangent.astype(node.dtype) if seed.weak else cast(tangent, node.dtype)
        seeds[node] = seeds[node] + tangent if node in seeds else tangent
    return seeds


def deliver(x: Any, nested: bool) -> Any:
    """A result as the user gets it: a tensor if it is nested or on the GPU, and otherwise an array of its own."""
    if nested:
        tensor = Tensor(x if isinstance(x, Node) else to_node(x))
        return tensor.detach() if current().no_grad else tensor
    x = x.node if isinstance(x, Tensor) else x
    value = x.value if isinstance(x, Node) else x
    if isinstance(value, DeviceArray):
        return Tensor(constant(value))
    array = np.array(value)
    return array if array.ndim else array[()]


def as_variables(tree: Any, name: str, made: list[Variable]) -> Any:
    """`tree` with a fresh variable at each leaf. They are added to `made`."""
    named = pytrees.named_leaves(tree, name)
    nodes = [None if leaf is None else make_input(to_node(leaf), path, True) for path, leaf in named]
    made += [node for node in nodes if isinstance(node, Variable)]
    return map_nodes(Tensor, pytrees.rebuild(tree, nodes))


def map_nodes(function: Callable[[Node], Any], tree: Any) -> Any:
    """Apply `function` to each node in `tree`. Other leaves, such as a bias of None, stay as they are."""
    return pytrees.map_leaves(lambda leaf: function(leaf) if isinstance(leaf, Node) else leaf, tree)


def nodes_of(tree: Any) -> Any:
    return pytrees.map_leaves(lambda leaf: leaf.node if isinstance(leaf, Tensor) else leaf, tree)


def named_arguments(f: Callable[..., Any], args: Sequence[Any]) -> list[tuple[str, Any]]:
    """Each leaf of the arguments of `f`, after the way to spell it, such as `params['w']`."""
    return [pair for at, arg in enumerate(args) for pair in pytrees.named_leaves(arg, parameter_name(f, at))]


def parameter_name(f: Callable[..., Any], position: int) -> str:
    function = inspect.unwrap(f)
    code = getattr(function, "__code__", None)
    names = code.co_varnames[inspect.ismethod(function) : code.co_argcount] if code else ()
    return names[position] if position < len(names) else f"arg{position}"
