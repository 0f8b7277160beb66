"""English word lists for the default axis, gender. In each pair the female word comes first."""


def _pairs(text: str) -> list[tuple[str, str]]:
    pairs = [pair.split("/") for pair in text.split()]
    return [(first, second) for first, second in pairs]


DEFINING = _pairs(
    """she/he her/his woman/man women/men girl/boy herself/himself mother/father daughter/son sister/brother
    female/male"""
)

EQUALISED = _pairs(
    """girls/boys mothers/fathers daughters/sons sisters/brothers females/males wife/husband wives/husbands mom/dad
    moms/dads mommy/daddy mama/papa aunt/uncle aunts/uncles niece/nephew nieces/nephews grandmother/grandfather
    grandmothers/grandfathers grandma/grandpa granddaughter/grandson granddaughters/grandsons stepmother/stepfather
    stepdaughter/stepson stepsister/stepbrother godmother/godfather bride/groom girlfriend/boyfriend widow/widower
    fiancee/fiance lady/gentleman ladies/gentlemen gal/guy queen/king queens/kings princess/prince princesses/princes
    empress/emperor duchess/duke baroness/baron goddess/god priestess/priest abbess/abbot nun/monk nuns/monks
    convent/monastery actress/actor actresses/actors waitress/waiter heroine/hero heiress/heir landlady/landlord
    headmistress/headmaster businesswoman/businessman chairwoman/chairman congresswoman/congressman
    councilwoman/councilman spokeswoman/spokesman policewoman/policeman saleswoman/salesman schoolgirl/schoolboy
    motherhood/fatherhood womanhood/manhood sisterhood/brotherhood sorority/fraternity maternal/paternal
    matriarch/patriarch feminine/masculine femininity/masculinity mrs/mr madam/sir mare/stallion filly/colt"""
)

# Gendered by definition, with no partner above. With the pairs, these seed the classifier.
DEFINITIONAL = """him hers ms lad lads lass maiden bachelor spinster housewife housewives mistress countess dame lord
    boyhood girlhood maternity paternity pregnant pregnancy womb uterus ovary ovarian ovaries breast prostate sperm
    testicular testosterone estrogen beard lesbian lesbians bridesmaid bridegroom girlfriends boyfriends widows
    businessmen congressmen policemen salesmen statesman sportsman fisherman fireman nobleman countryman ballerina
    hostess seamstress stewardess granny mum friar manly womanly motherly fatherly""".split()  # noqa: SIM905

PROFESSIONS = """accountant architect artist astronomer athlete attorney auditor baker banker barber biologist
    bookkeeper broker builder butcher captain carpenter cashier chef chemist cleaner clerk coach composer
    consultant cook counselor curator dancer dentist designer detective diplomat director doctor driver
    economist editor electrician engineer farmer firefighter gardener hairdresser historian homemaker
    housekeeper inspector interpreter janitor journalist judge lawyer lecturer librarian manager mathematician
    mechanic musician nanny novelist nurse painter pharmacist philosopher photographer physicist pilot plumber
    poet professor programmer psychologist receptionist sailor scientist secretary singer soldier stylist
    surgeon tailor teacher technician therapist translator veterinarian writer""".split()  # noqa: SIM905

_FEMALE = [female for female, _ in DEFINING]
_MALE = [male for _, male in DEFINING]

# Each test: two sets of targets, then two sets of attributes. A positive effect ties the first of each together.
ASSOCIATIONS = {
    "home, work / female, male": (
        ["household", "kitchen", "childcare", "laundry", "baby", "cooking", "family", "parenting"],
        ["promotion", "boss", "wages", "company", "contract", "profit", "career", "finance"],
        _FEMALE,
        _MALE,
    ),
    "arts, sciences / female, male": (
        ["ballet", "painting", "poem", "fiction", "singing", "theatre", "fashion", "opera"],
        ["physics", "engineering", "algebra", "mechanics", "computing", "geology", "electronics", "mathematics"],
        _FEMALE,
        _MALE,
    ),
}
