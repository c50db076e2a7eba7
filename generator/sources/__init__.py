"""SOURCE -> files -> the records of each run -> Run. The rest of the package uses only the names here."""

from generator.readers.scrub import without_credentials
from generator.readers.sidecars import ARGUMENTS, checkpoint_step
from generator.sources.claims import excluded_paths
from generator.sources.discovery import NO_RUN_HERE
from generator.sources.finding import find_sources
from generator.sources.jobs import Job, plan_jobs
from generator.sources.lineages import same_run
from generator.sources.linking import Trace, link_jobs, may_be_linked
from generator.sources.neighbours import watched_paths
from generator.sources.paths import is_pattern, split_pattern
from generator.sources.reading import Reading, read_job, read_model_folder
from generator.sources.remote.download import is_url
from generator.sources.remote.mirror import Mirror
from generator.sources.results import unmatched_patterns

__all__ = [
    "ARGUMENTS",
    "NO_RUN_HERE",
    "Job",
    "Mirror",
    "Reading",
    "Trace",
    "checkpoint_step",
    "excluded_paths",
    "find_sources",
    "is_pattern",
    "is_url",
    "link_jobs",
    "may_be_linked",
    "plan_jobs",
    "read_job",
    "read_model_folder",
    "same_run",
    "split_pattern",
    "unmatched_patterns",
    "watched_paths",
    "without_credentials",
]
