"""A single network as equations, to be worked out from top to bottom."""

from collections.abc import Mapping

from gabp.model.exports import equations
from gabp.model.model import Model


def _section(title: str, entries: Mapping[str, str], sign: str = " =") -> str:
    return "\n".join([title, *(f"  {symbol}{sign} {text}" for symbol, text in entries.items())])


def _unit(inputs: list[str], weights: list[float], activation: str) -> str:
    terms = (
        f"{'-' if weight < 0 else '+'} {abs(weight):.10g} * {symbol}"
        for symbol, weight in zip(inputs, weights[:-1], strict=True)
    )
    net = " ".join([f"{weights[-1]:.10g}", *terms])
    return net if activation == "linear" else f"{activation}({net})"


def write(model: Model, name: str) -> bytes:
    member = equations.single_network(model)
    sections = [
        f"A {'-'.join(map(str, member.sizes))} network.",
        _section("Inputs, in their own units", equations.features(model), ":"),
        _section("Scaled inputs", equations.input_equations(model)),
    ]
    for depth, (inputs, units, activation, weights) in enumerate(equations.layers(member), 1):
        nets = {
            unit: _unit(inputs, own, activation) for unit, own in zip(units, weights.tolist(), strict=True)
        }
        sections.append(_section(f"Layer {depth}. {equations.DEFINITIONS.get(activation, '')}".strip(), nets))
    sections.append(_section("Results", equations.result_equations(model)))
    sections.append(_section("where", equations.results(model), ":"))
    return ("\n\n".join(sections) + "\n").encode()
