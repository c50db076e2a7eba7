"""What the sources found -> one job for each place, with its identity and its share of the config."""

from collections.abc import Mapping
from dataclasses import dataclass

from generator.config.schema import Config, MetricConfig, RunConfig
from generator.model import slugs
from generator.model.results import Result
from generator.model.run import Dataset, Identity
from generator.model.settings import Settings
from generator.sources import naming
from generator.sources.claims import Claim, gather_claims
from generator.sources.finding import Found
from generator.sources.location import Location, Place


@dataclass(frozen=True)
class Job:
    """All that the per-run stage needs. `ranked_on` is its board's metric, and `metric` the one in its own entry.

    `is_named` says that the config gives the id or the name, and `sources` how messages call the entries that found
    it. `wanted_id` is its id unless another run has that, and `own_source` the path or URL that finds it alone.
    The pipeline sets the last three fields, as it joins the runs of different jobs.
    """

    location: Location
    identity: Identity
    url: str | None
    ranked_on: str | None
    metric: str | None
    known_metrics: Mapping[str, MetricConfig]
    hyperparameters: Settings
    ignored_rules: frozenset[str]
    wanted_id: str
    own_source: str
    is_named: bool = False
    sources: tuple[str, ...] = ()
    result_patterns: tuple[str, ...] = ()
    is_only_run_of_entry: bool = False
    is_traced: bool = False  # whether to give, with each run, what it takes to know the run again
    lent: tuple[Place, ...] = ()  # records that belong to another job's run
    shared_methods: tuple[Result, ...] = ()  # the ways of measuring to prefer, so that runs compare like for like


def plan_jobs(config: Config, found: list[Found]) -> list[Job]:
    """The jobs. A run that several entries find is one run with all their keys, unless each gives it a name."""
    claims = gather_claims(config, found)
    with_states = [claim for claim in claims if claim.needs_name and claim.has_states]
    without_states = [claim for claim in claims if claim.needs_name and not claim.has_states]
    _tell_apart(with_states, already_named=[])
    _tell_apart(without_states, already_named=with_states)
    taken_ids = {entry.id.lower() for entry in config.runs if entry.id}
    jobs = []
    for claim in claims:
        for entry, location in claim.runs():
            identity = _identity(claim, entry, location, taken_ids)
            jobs.append(_job(config, entry, location, identity, claim))
    return jobs


def _tell_apart(claims: list[Claim], already_named: list[Claim]) -> None:
    """Lengthen the claims' names where they clash with one another, or with those that are named already."""
    rivals = [*claims, *already_named]
    names = naming.told_apart([claim.name for claim in rivals], [claim.origin for claim in rivals])
    for claim, name in zip(claims, names[: len(claims)], strict=True):
        claim.name = name


def _identity(claim: Claim, entry: RunConfig, location: Location, taken_ids: set[str]) -> Identity:
    dataset = None
    if entry.dataset:
        dataset = Dataset(**dict(entry.dataset))
    given_name = (entry.name or "").strip()
    return Identity(
        id=entry.id or slugs.claim(naming.default_id(claim.match, entry.prefix), taken_ids),
        name=given_name or "/".join(claim.name),
        board=entry.board,
        tags=tuple(dict.fromkeys(entry.tags)),
        notes=entry.notes,
        images=tuple(entry.images),
        task=entry.task,
        dataset=dataset,
        place=str(location.path),
    )


def _job(config: Config, entry: RunConfig, location: Location, identity: Identity, claim: Claim) -> Job:
    return Job(
        location=location,
        identity=identity,
        url=claim.url,
        ranked_on=_board_metric(config, entry),
        metric=entry.metric,
        known_metrics=config.metrics,
        hyperparameters=entry.hyperparameters,
        ignored_rules=frozenset(config.ignore_findings + entry.ignore_findings),
        wanted_id=entry.id or naming.default_id(claim.match, entry.prefix),
        own_source=claim.own_source,
        is_named=bool(entry.id or entry.name),
        sources=tuple(claim.sources),
        result_patterns=tuple(entry.results),
        is_only_run_of_entry=claim.is_only_run_of_entry,
    )


def _board_metric(config: Config, entry: RunConfig) -> str | None:
    if entry.board is None:
        return config.rank_by
    if entry.board and entry.board in config.boards:
        return config.boards[entry.board].metric
    return None
