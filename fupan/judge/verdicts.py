"""Ranking, wording and advice together. Wherever the model gives no acceptable answer, the rules' stands."""

from fupan.findings import Findings
from fupan.judge.advice import advise
from fupan.judge.ranking import rank_by_model, rank_by_rule
from fupan.judge.wording import backed, word_advice, word_metric
from fupan.judgement import Advice, Judgement
from fupan.prose import Prose

MOST_WORDED = 6


def judge(findings: Findings) -> tuple[Judgement, list[Advice]]:
    ranking, advice, model = rank_by_rule(findings), advise(findings), findings.brief.settings.model
    if model is None or findings.checks_with("blocked"):
        return Judgement(ranking=ranking), advice
    authors, wording = dict(findings.judgement.authors if findings.judgement else {}), dict[str, Prose]()
    if ranking:
        ranked = rank_by_model(findings)
        ranking, authors["ranking"] = ranked.value or ranking, ranked.author
    if backed(advice):
        advised = word_advice(findings, advice)
        advice, authors["advice"] = advised.value or advice, advised.author
    for metric in [name for name, trend in (findings.trends or {}).items() if trend.comparable][:MOST_WORDED]:
        worded = word_metric(findings, metric)
        authors[f"wording:{metric}"] = worded.author
        wording |= {metric: worded.value} if worded.value else {}
    return Judgement(model=model.name, ranking=ranking, wording=wording, authors=authors), advice
