"""Months as loggers name them, in the languages of their users' phones and computers."""

# How the names begin, in English, German, French, Spanish, Italian, Portuguese, Dutch, Polish,
# Turkish and Russian.
_BEGINNINGS = (
    "jan jän ene gen sty oca янв",
    "feb fév fev lut şub фев",
    "mar mär mrz m\ufffdr mrt maa мар",
    "apr avr abr kwi nis апр",
    "may mai mag mei maj мая май",
    "jun juin giu cze haz июн",
    "jul juil lug lip tem июл",
    "aug aoû ago sie ağu авг",
    "sep set wrz eyl сен",
    "oct okt ott out paź eki окт",
    "nov lis kas ноя",
    "dec dez déc dic gru ara дек",
)


def month_number(name: str) -> int | None:
    for number, beginnings in enumerate(_BEGINNINGS, 1):
        if name.lower().startswith(tuple(beginnings.split())):
            return number
    return None
