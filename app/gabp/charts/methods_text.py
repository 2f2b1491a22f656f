"""A methods paragraph that states what was run, with its references."""

from gabp import __version__
from gabp.charts.results import ComparisonOutcome, JobResults, Results
from gabp.messages.message import Message, listed, sentences
from gabp.messages.numbers import percent
from gabp.messages.terms import BASELINES
from gabp.spec.methods import EnsembleMethod, NetworkMethod

# Each part's name, and where it was published.
SOURCES = {
    "ga": (
        Message("a genetic algorithm"),
        "Holland JH. Adaptation in Natural and Artificial Systems. University of Michigan Press, 1975.",
    ),
    "pso": (
        Message("particle swarm optimisation"),
        "Kennedy J, Eberhart R. Particle swarm optimization. Proc. IEEE ICNN, 1995, 4: 1942-1948.",
    ),
    "de": (
        Message("differential evolution"),
        "Storn R, Price K. Differential evolution. Journal of Global Optimization, 1997, 11: 341-359.",
    ),
    "gwo": (
        Message("the grey wolf optimiser"),
        "Mirjalili S, Mirjalili SM, Lewis A. Grey wolf optimizer. Advances in Engineering Software, 2014, "
        "69: 46-61.",
    ),
    "woa": (
        Message("the whale optimisation algorithm"),
        "Mirjalili S, Lewis A. The whale optimization algorithm. Advances in Engineering Software, 2016, "
        "95: 51-67.",
    ),
    "ssa": (
        Message("the sparrow search algorithm"),
        "Xue J, Shen B. A novel swarm intelligence optimization approach: sparrow search algorithm. "
        "Systems Science & Control Engineering, 2020, 8: 22-34.",
    ),
    "lm": (
        Message("the Levenberg-Marquardt method"),
        "Hagan MT, Menhaj MB. Training feedforward networks with the Marquardt algorithm. IEEE "
        "Transactions on Neural Networks, 1994, 5: 989-993.",
    ),
    "bayesian": (
        Message("Levenberg-Marquardt with Bayesian regularisation"),
        "MacKay DJC. A practical Bayesian framework for backpropagation networks. Neural Computation, "
        "1992, 4: 448-472.",
    ),
    "adam": ("AdamW", "Loshchilov I, Hutter F. Decoupled weight decay regularization. ICLR, 2019."),
    "descent": (
        Message("gradient descent"),
        "Rumelhart DE, Hinton GE, Williams RJ. Learning representations by back-propagating errors. "
        "Nature, 1986, 323: 533-536.",
    ),
    "blend": (
        Message("ensemble selection"),
        "Caruana R, Niculescu-Mizil A, Crew G, Ksikes A. Ensemble selection from libraries of models. "
        "ICML, 2004.",
    ),
    "learners": (
        "scikit-learn",
        "Pedregosa F, et al. Scikit-learn: machine learning in Python. Journal of Machine Learning "
        "Research, 2011, 12: 2825-2830.",
    ),
    "holm": (
        Message("Holm's method"),
        "Holm S. A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
        "Statistics, 1979, 6: 65-70.",
    ),
    "shapley": (
        Message("Shapley values"),
        "Lundberg SM, Lee SI. A unified approach to interpreting model predictions. NeurIPS, 2017.",
    ),
}


class MethodsText:
    def __init__(self, results: Results) -> None:
        self.results, self.references = results, list[str]()

    def _cited(self, key: str) -> str:
        name, reference = SOURCES[key]
        self.references += [reference] * (reference not in self.references)
        return Message("{name} [{number}]", name=name, number=self.references.index(reference) + 1)

    def _split(self) -> str:
        split = self.results.spec.split
        if split.folds:
            held = Message("Errors were measured by cross-validation in {folds} folds.", folds=split.folds)
        elif split.test_fraction:
            held = Message(
                "{share} of the rows were held out for testing.", share=percent(split.test_fraction, None)
            )
        elif split.test_fraction == 0:
            return Message("Every row was used for training, so there is no test error.")
        else:
            held = Message("The test rows were fixed beforehand.")
        ways = {
            "time": Message("The test rows were the latest."),
            "group": Message("The rows of each unit stayed on one side."),
            "inputs": Message("Rows with the same inputs stayed on one side."),
        }
        return sentences(
            held,
            ways.get(split.by or "") if split.is_drawn else None,
            Message("Scaling and every choice used the training rows alone."),
        )

    def _network(self, method: NetworkMethod) -> str:
        network, trainer = method.network, method.trainer
        kind = (
            "bayesian"
            if getattr(trainer, "bayesian", False)
            else trainer.kind
            if trainer.kind in SOURCES
            else "descent"
        )
        size: str = Message("a searched number of")
        if network.hidden is not None:
            size = "-".join(map(str, network.hidden)) or "0"
        elif network.hidden_range:
            size = Message(
                "{low} to {high} (chosen by cross-validation)",
                low=min(network.hidden_range),
                high=max(network.hidden_range),
            )
        return Message(
            "The network had {size} hidden units ({activation}), and was trained by {trainer} for at most "
            "{epochs} epochs.",
            size=size,
            activation=network.activation,
            trainer=self._cited(kind),
            epochs=trainer.epochs,
        )

    def _searches(self, label: str, method: NetworkMethod | EnsembleMethod) -> list[str]:
        if isinstance(method, EnsembleMethod):
            if not method.searches:
                return [Message("{label} blended its starting recipes, with no search.", label=label)]
            return [
                Message(
                    "{label} searched the networks' settings by {search} under cross-validation, and "
                    "blended networks, Gaussian processes and regressions by {blend}.",
                    label=label,
                    search=self._cited("ga"),
                    blend=self._cited("blend"),
                )
            ]
        searched = (
            (method.hyper_search, Message("settings")),
            (method.weight_search, Message("starting weights")),
        )
        said: list[str] = [
            Message(
                "For {label}, the {what} were found by {search}, with {population} individuals and at most "
                "{generations} generations.",
                label=label,
                what=what,
                search=self._cited(search.kind),
                population=search.population,
                generations=search.generations,
            )
            for search, what in searched
            if search
        ]
        return said + [Message("{label} kept the best of several random starts.", label=label)] * (
            method.restarts > 1
        )

    def paragraph(self) -> str:
        results, spec = self.results, self.results.spec
        job = results if isinstance(results, JobResults) else results.best
        methods = (
            {results.spec.method: results.spec.settings}
            if isinstance(results, JobResults)
            else {arm.label: arm.settings for arm in results.spec.arms}
        )
        inputs = (
            listed((*spec.inputs, *spec.past_inputs), 30)
            if spec.inputs or spec.past_inputs
            else Message("The target's own past")
        )
        said = [
            Message("{target} was predicted from: {inputs}.", target=spec.target, inputs=inputs),
            self._split(),
        ]
        networks: dict[str, list[str]] = {}
        for label, method in methods.items():
            if isinstance(method, NetworkMethod):
                networks.setdefault(self._network(method), []).append(label)
        said += [
            Message("{label}: {reason}", label=labels, reason=text) if len(networks) > 1 else text
            for text, labels in networks.items()
        ]
        if spec.task == "forecast" and any(getattr(method, "decompose", True) for method in methods.values()):
            said.append(
                Message(
                    "Level, trend and seasons were forecast by an average of structural models, and the "
                    "networks learnt what was left."
                )
            )
        said += [text for label, method in methods.items() for text in self._searches(label, method)]
        if spec.learners:
            names = [BASELINES[name] for name in spec.learners]
            said.append(
                Message(
                    "These were fitted with {library}, and tuned within the training rows: {names}.",
                    library=self._cited("learners"),
                    names=names,
                )
            )
        if isinstance(results, ComparisonOutcome):
            said.append(
                Message(
                    "Each method ran {count} times on the same splits. Test: {test}; level {level}, "
                    "corrected by {holm}.",
                    count=results.spec.repeats,
                    test=getattr(results.results.test.name, "values", {}).get(
                        "test", results.results.test.name
                    ),
                    level=results.spec.level,
                    holm=self._cited("holm"),
                )
            )
        if job and job.model and job.table and not job.model.series:
            said.append(Message("The model was explained by {shapley}.", shapley=self._cited("shapley")))
        return sentences(
            *said,
            Message(
                "The software was gabp {version}, with the seed {seed}.", version=__version__, seed=spec.seed
            ),
        )
