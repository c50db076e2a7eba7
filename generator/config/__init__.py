"""site_config.yaml -> Config."""

from generator.config.loading import DEFAULT_FILE, PathLike, load_config
from generator.config.schema import BoardConfig, Config, MetricConfig, RunConfig

__all__ = ["DEFAULT_FILE", "BoardConfig", "Config", "MetricConfig", "PathLike", "RunConfig", "load_config"]
