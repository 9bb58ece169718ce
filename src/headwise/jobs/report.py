"""The job that writes a study's report."""

from headwise.jobs.base import Job
from headwise.plan.plan import Plan


class WriteReport(Job):
    script = "report"

    plan: Plan
    results: list[str]
    notes: list[str]
    """What each model job recorded of itself."""

    @property
    def address(self) -> str:
        return "report"

    def reads(self) -> list[str]:
        return self.results + self.notes

    def writes(self) -> list[str]:
        tables = ["tables/coefficients.tex", "tables/coefficients.xlsx", "tables/accuracy.tsv"]
        manuscript = [
            f"manuscript/{own}" for own in ("results.tex", "references.bib", "results.docx")
        ]
        return ["report.html", "reproduction.tsv", "provenance.json", *tables, *manuscript]
