"""The step that marks holidays, which go by their names in R's timeDate."""

import datetime
import re
from collections.abc import Sequence
from functools import cache, partial
from typing import Annotated, Unpack

import numpy as np

from resamplr.core.checks import verb
from resamplr.core.data.columns import Column
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Checked, Common, Flag, Label, check_label
from resamplr.recipes.data import PREDICTOR, Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, listing
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.dates.parts import check_choices, local_times
from resamplr.recipes.steps.rowwise import foreign

__all__ = ["listHolidays", "step_holiday"]

_MONDAY, _TUESDAY, _THURSDAY, _SUNDAY = 0, 1, 3, 6
_EPOCH = datetime.date(1970, 1, 1)

# A month and a day; with a weekday, the first such weekday from then on.
_BY_DATE: dict[str, tuple[int, ...]] = {
    "NewYearsDay USNewYearsDay JPNewYearsDay JPGantan SolemnityOfMary": (1, 1),
    "CHBerchtoldsDay JPBankHolidayJan2": (1, 2),
    "JPBankHolidayJan3": (1, 3),
    "Epiphany ITEpiphany": (1, 6),
    "USMLKingsBirthday": (1, 15, _MONDAY),
    "USInaugurationDay": (1, 20),
    "PresentationOfLord": (2, 2),
    "JPKenkokuKinenNoHi JPNatFoundationDay": (2, 11),
    "USLincolnsBirthday": (2, 12),
    "USPresidentsDay": (2, 15, _MONDAY),
    "USWashingtonsBirthday": (2, 22),
    "USCPulaskisBirthday": (3, 1, _MONDAY),
    "InternationalWomensDay": (3, 8),
    "Annunciation": (3, 25),
    "CHSechselaeuten": (4, 15, _MONDAY),
    "ITLiberationDay": (4, 25),
    "LaborDay": (5, 1),
    "JPConstitutionDay JPKenpouKinenBi": (5, 3),
    "JPKokuminNoKyujitu JPNationHoliday": (5, 4),
    "JPChildrensDay JPKodomoNoHi": (5, 5),
    "FRFetDeLaVictoire1945": (5, 8),
    "CAVictoriaDay": (5, 18, _MONDAY),
    "USMemorialDay": (5, 25, _MONDAY),
    "USDecorationMemorialDay": (5, 30),
    "CACanadaDay": (7, 1),
    "USIndependenceDay": (7, 4),
    "FRBastilleDay": (7, 14),
    "CHConfederationDay": (8, 1),
    "CACivicProvincialHoliday": (8, 1, _MONDAY),
    "TransfigurationOfLord": (8, 6),
    "AssumptionOfMary FRAssumptionVirginMary ITAssumptionOfVirginMary": (8, 15),
    "USLaborDay CALabourDay": (9, 1, _MONDAY),
    "BirthOfVirginMary": (9, 8),
    "CHKnabenschiessen": (9, 9, _MONDAY),
    "CelebrationOfHolyCross": (9, 14),
    "MassOfArchangels": (9, 29),
    "DEGermanUnity": (10, 3),
    "USColumbusDay CAThanksgivingDay": (10, 8, _MONDAY),
    "AllSaints FRAllSaints ITAllSaints": (11, 1),
    "AllSouls": (11, 2),
    "USElectionDay": (11, 2, _TUESDAY),
    "JPBunkaNoHi JPNationalCultureDay": (11, 3),
    "USVeteransDay CaRemembranceDay FRArmisticeDay": (11, 11),
    "ChristTheKing": (11, 20, _SUNDAY),
    "USThanksgivingDay": (11, 22, _THURSDAY),
    "JPKinrouKanshaNoHi JPThanksgivingDay": (11, 23),
    "Advent1st": (11, 27, _SUNDAY),
    "Advent2nd": (12, 4, _SUNDAY),
    "ITStAmrose": (12, 7),
    "ITImmaculateConception": (12, 8),
    "Advent3rd": (12, 11, _SUNDAY),
    "Advent4th": (12, 18, _SUNDAY),
    "ChristmasEve DEChristmasEve": (12, 24),
    "ChristmasDay USChristmasDay": (12, 25),
    "BoxingDay": (12, 26),
    "DENewYearsEve JPBankHolidayDec31": (12, 31),
}
_AFTER_EASTER = {
    "Septuagesima": -63,
    "Quinquagesima": -49,
    "AshWednesday": -46,
    "PalmSunday": -7,
    "GoodFriday USGoodFriday": -2,
    "Easter EasterSunday": 0,
    "EasterMonday": 1,
    "RogationSunday": 35,
    "Ascension CHAscension DEAscension FRAscension": 39,
    "Pentecost": 49,
    "PentecostMonday": 50,
    "TrinitySunday": 56,
    "CorpusChristi DECorpusChristi": 60,
}
# Days that governments have moved: a country, a region, and the name in the holidays package.
_BY_LAW = {
    "CAFamilyDay": ("CA", "ON", "Family Day"),
    "GBEarlyMayBankHoliday": ("GB", "ENG", "May Day"),
    "GBSpringBankHoliday": ("GB", "ENG", "Spring Bank Holiday"),
    "GBSummerBankHoliday": ("GB", "ENG", "Summer Bank Holiday"),
    "specialHolidayGB": ("GB", "ENG", "Jubilee|Wedding|Funeral|Coronation|Millennium"),
    "JPAutumnalEquinox JPShuubunNoHi": ("JP", None, "Autumnal Equinox"),
    "JPComingOfAgeDay JPSeijinNoHi": ("JP", None, "Coming of Age"),
    "JPEmperorsBirthday JPTennouTanjyouBi": ("JP", None, "Emperor's Birthday"),
    "JPGreeneryDay JPMidoriNoHi": ("JP", None, "Greenery"),
    "JPHealthandSportsDay JPTaiikuNoHi": ("JP", None, "Sports Day|Physical Education"),
    "JPKeirouNoHi JPRespectForTheAgedDay": ("JP", None, "Respect for the Aged"),
    "JPMarineDay JPUmiNoHi": ("JP", None, "Marine Day"),
    "JPMountainDay": ("JP", None, "Mountain Day"),
    "JPVernalEquinox": ("JP", None, "Vernal Equinox"),
    "USJuneteenthNationalIndependenceDay": ("US", None, "Juneteenth"),
}
_ENTRIES = {name: key for key in (*_BY_DATE, *_AFTER_EASTER, *_BY_LAW) for name in key.split()}


@verb
def listHolidays(pattern: str = ".*") -> list[str]:
    """The names that `step_holiday` knows and that match a regular expression.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.listHolidays("^GB")
    ['GBEarlyMayBankHoliday', 'GBSpringBankHoliday', 'GBSummerBankHoliday']
    """
    with foreign("Reading `pattern`"):
        return sorted(filter(re.compile(check_label(pattern, arg="pattern")).search, _ENTRIES))


@declare("date", depends="nothing", rewrites=False)
def step_holiday(
    data: Data,
    /,
    *columns: Selection,
    holidays: Annotated[
        Sequence[str], Checked(partial(check_choices, choices=sorted(_ENTRIES)))
    ] = ("LaborDay", "NewYearsDay", "ChristmasDay"),
    keep_original_cols: Flag = True,
    role: Label = PREDICTOR,
    **_: Unpack[Common],
) -> Learned:
    """Add a column of 0 and 1 for each of some `holidays`; `listHolidays` has their names.

    As in R, "LaborDay" is the first of May, and "USLaborDay" is in September. The day itself is
    marked, not a weekday that is taken off in its place.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> sales = rs.recipe("~ day", pd.DataFrame({"day": pd.to_datetime(["2024-03-31"])}))
    >>> sales.step_holiday("day", holidays=["Easter", "USLaborDay"]).prep().juice()
             day  day_Easter  day_USLaborDay
    0 2024-03-31           1               0
    """
    parts = [
        Part((name,), tuple(f"{name}_{day}" for day in holidays), _mark(holidays, data[name].zone))
        for name in columns
    ]
    terms = [name for name in columns for _ in holidays]
    return Learned(parts, tidy=listing(terms=terms, holiday=[*holidays] * len(columns)))


@stage
def _mark(names: Sequence[str], zone: str | None, n: int, column: Column) -> list[Column]:
    times = local_times(column, zone).tz_localize(None)
    days = times.to_numpy().astype("datetime64[D]").astype(np.int64)
    years = [int(year) for year in times.year.dropna().unique() if 1 <= year <= datetime.MAXYEAR]
    made = []
    for name in names:
        marked = [(day - _EPOCH).days for year in years for day in _dates(_ENTRIES[name], year)]
        made.append(Column(np.where(column.missing(), np.nan, np.isin(days, marked)), "integer"))
    return made


@cache
def _dates(entry: str, year: int) -> list[datetime.date]:
    from dateutil.easter import easter
    from dateutil.relativedelta import relativedelta

    if entry in _AFTER_EASTER:
        return [easter(year) + relativedelta(days=_AFTER_EASTER[entry])]
    if entry in _BY_DATE:
        month, day, *weekday = _BY_DATE[entry]
        return [datetime.date(year, month, day) + relativedelta(weekday=next(iter(weekday), None))]
    from holidays import country_holidays

    country, region, pattern = _BY_LAW[entry]
    found = country_holidays(country, region, year, observed=False, language="en_US")
    return [day for day, name in found.items() if re.search(pattern, name)]
