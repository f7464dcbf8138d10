"""A job's health in plain words."""

from fupan.jobs import JobHealth
from fupan.settings.fields import Language
from fupan.wording import phrases


def describe_job(health: JobHealth, language: Language) -> tuple[str, list[str]]:
    """A headline, and details: the telling log lines, then the suggested fix."""
    if not health.fault:
        return _say("job.healthy", language, job=health.job), []
    kind = "crashed" if health.fault == "failed" and health.state == "Crashed" else health.fault
    headline = _say(f"job.{kind}", language, job=health.job, time=duration(health.seconds or 0, language))
    if health.fault in ("stuck", "slow") and health.usual_seconds is not None:
        headline = _say("job.usually", language, text=headline, usual=duration(health.usual_seconds, language))
    if health.streak > 1:
        headline = _say("job.streak", language, text=headline, count=health.streak)
    details = [_say("job.log", language, line=line) for line in health.log]
    if health.remedy:
        details.append(_say("job.fix", language, text=_say(f"job_remedy.{health.remedy}", language)))
    return headline, details


def describe_risks(health: JobHealth, language: Language) -> list[str]:
    early, late = (duration(seconds, language) for seconds in health.creep or (0, 0))
    values = {"job": health.job, "early": early, "late": late, "count": health.troubled_runs, "runs": health.runs}
    return [_say(f"job_risk.{risk}", language, **values) for risk in health.risks]


def duration(seconds: float, language: Language) -> str:
    for unit, length, least in (("days", 86_400, 2), ("hours", 3600, 1.5), ("minutes", 60, 1.5)):
        if (count := seconds / length) >= least:
            return _say(f"job_time.{unit}", language, count=f"{round(count, 1 if count < 10 else 0):g}")
    return _say("job_time.seconds", language, count=round(seconds))


def _say(key: str, language: Language, **values: object) -> str:
    return str(phrases(language)[key]).format(**values)
