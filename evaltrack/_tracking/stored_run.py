"""A run as the rest of evaltrack sees it. MLflow's own types stay in this package."""

from dataclasses import dataclass
from typing import Any

from evaltrack._record.record import Origin, seed_among
from evaltrack._tracking import tags


@dataclass(frozen=True)
class StoredRun:
    """A run as the rest of evaltrack sees it."""

    id: str
    experiment_id: str
    title: str  # as the UI shows it
    started: int  # milliseconds since 1970
    status: str
    is_deleted: bool
    artifact_uri: str
    tags: dict[str, str]
    params: dict[str, str]
    metrics: dict[str, float]

    @classmethod
    def of(cls, run: Any) -> "StoredRun":
        info, data = run.info, run.data
        return cls(
            *(info.run_id, info.experiment_id, info.run_name or "", info.start_time or 0),
            *(info.status, info.lifecycle_stage != "active", info.artifact_uri),
            *(data.tags, data.params, data.metrics),
        )

    def __str__(self) -> str:
        return f"{self.name!r} ({self.id[:8]})"

    @property
    def name(self) -> str:
        return self.tags.get(tags.NAME) or self.title

    @property
    def is_genai(self) -> bool:
        return self.tags.get(tags.RUN_TYPE) == tags.GENAI or tags.GENAI_SCORERS in self.tags

    @property
    def is_import(self) -> bool:
        has_model = any(
            key in self.params for key in ("model.spec", "model.uri", "model.estimator")
        )
        was_fitted = has_model or any(key.startswith("train/") for key in self.metrics)
        return not (was_fitted or self.is_baseline)

    @property
    def seed(self) -> str | None:
        """Which training of its model it is, if it says."""
        tagged = None if tags.KIND in self.tags else seed_among(self.tags)
        return self.tags.get(tags.REPEAT) or seed_among(self.params) or tagged

    @property
    def is_baseline(self) -> bool:
        return self.tags.get(tags.BASELINE) == "true"

    @property
    def defect(self) -> str | None:
        """Why the run cannot be compared, if it cannot."""
        if self.is_deleted or self.status == "FAILED":
            return "deleted" if self.is_deleted else "failed"
        return None if self.status == "FINISHED" and tags.COMPLETE in self.tags else "unfinished"

    @property
    def origin(self) -> Origin:
        user = self.tags.get(tags.USER, "unknown")
        return Origin(self.id, user, self.started, self.experiment_id, self.tags.get(tags.STUDY))
