"""The store's made-up data."""

WEATHER = {
    "Paris": (12, "rain"),
    "London": (15, "cloudy"),
    "Oslo": (-4, "snow"),
    "Madrid": (31, "sunny"),
    "Singapore": (29, "rain"),
    "Tokyo": (18, "sunny"),
}

COLUMNS = ("sku", "name", "department", "category", "warmth", "waterproof", "price", "stock")
ITEMS = [
    ("W-101", "Trench coat", "women", "outerwear", "medium", True, 149, 8),
    ("W-102", "Down parka", "women", "outerwear", "warm", True, 219, 5),
    ("W-103", "Packable rain shell", "women", "outerwear", "light", True, 69, 14),
    ("W-104", "Denim jacket", "women", "outerwear", "medium", False, 79, 11),
    ("W-201", "Cotton cardigan", "women", "tops", "medium", False, 59, 20),
    ("W-202", "Wool jumper", "women", "tops", "warm", False, 89, 12),
    ("W-203", "Linen blouse", "women", "tops", "light", False, 45, 17),
    ("W-301", "Sundress", "women", "dresses", "light", False, 65, 9),
    ("W-401", "Ankle rain boots", "women", "shoes", "medium", True, 75, 6),
    ("W-402", "Lined snow boots", "women", "shoes", "warm", True, 129, 4),
    ("W-403", "Leather sandals", "women", "shoes", "light", False, 55, 15),
    ("W-404", "Suede loafers", "women", "shoes", "medium", False, 95, 0),
    ("M-101", "Waxed jacket", "men", "outerwear", "medium", True, 159, 7),
    ("M-201", "Fleece pullover", "men", "tops", "warm", False, 69, 13),
    ("M-202", "Polo shirt", "men", "tops", "light", False, 35, 22),
]

USERS = [
    {"id": 1, "login": "shopper-1", "city": "Paris", "size": "M"},
    {"id": 2, "login": "shopper-2", "city": "Oslo", "size": "S"},
    {"id": 3, "login": "shopper-3", "city": "Madrid", "size": "L"},
]
