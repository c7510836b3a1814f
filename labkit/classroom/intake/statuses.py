"""The status in Moodle's worksheet, such as "Submitted for grading - 2 hours late", in the site's language."""

import re

_LATE = re.compile(
    r"\blate\b|zu spät|verspätet|en retard|tarde|retraso|después|atras|ritardo|te laat|för sent|for sent|myöhässä|"
    r"po terminie|opóźni|pozdě|опоздан|позже|\bgeç\b|迟交|遲交|过期|過期|逾期|晚了|遅|늦",
    re.I,
)
_IN_TIME = re.compile(
    r"\bearly\b|overdue|extension granted|remaining|früh|vor (dem )?abgabe|überfällig|verlänger|en avance|antes|"
    r"adiantad|anticipo|te vroeg|提早|提前|早く",
    re.I,
)
_DRAFT = re.compile(
    r"draft|reopened|entwurf|brouillon|borrador|rascunho|bozza|concept|utkast|kladde|luonnos|szkic|robocz|"
    r"черновик|taslak|草稿|下書き|초안",
    re.I,
)
_OTHER = re.compile(
    r"submi|abgabe|abgegeben|remis|enviado|entrega|consegna|ingestuurd|提交|繳交|提出|제출", re.I
)


def is_status(text: str) -> bool:
    return bool(_OTHER.search(text) or _DRAFT.search(text))


def is_late(status: str) -> bool:
    return bool(_LATE.search(status)) and not _IN_TIME.search(status.partition(" - ")[2].partition(" - ")[0])


def remarks(status: str) -> list[str]:
    """Lateness always comes with a length of time, so a status without a number is not late."""
    if _DRAFT.search(status):
        return ["It is a draft that was never submitted."]
    if re.search(r"\d", status) and not is_late(status) and not _IN_TIME.search(status):
        return [f"Could not read from its status whether it is late: {status[:200]}."]
    return []
