"""The codes of the concepts in a report."""

from typing import NamedTuple

from lungscreen.records import Category, Change, Margin

OURS = "99LUNGSCREEN"  # for concepts that have no public code


class Code(NamedTuple):
    value: str
    scheme: str
    meaning: str


SCREENING_CT = Code("79086-5", "LN", "CT Chest for screening WO contrast")
REPORT = Code("24627-2", "LN", "CT Chest")

NODULE = Code("27925004", "SCT", "Nodule")
LUNG = Code("39607008", "SCT", "Lung")
SITE = Code("363698007", "SCT", "Finding site")
LONG_AXIS = Code("103339001", "SCT", "Long axis")
SHORT_AXIS = Code("103340004", "SCT", "Short axis")
VOLUME = Code("118565006", "SCT", "Volume")

MEAN_DIAMETER = Code("RID50155", "RADLEX", "Mean diameter")
ASSESSMENT = Code("RID50134", "RADLEX", "Lung-RADS assessment")
MODIFIER_S = Code("RID50710", "RADLEX", "Lung-RADS S")

PROBABILITY = Code("111047", "DCM", "Probability of cancer")
FOLLOW_UP = Code("111053", "DCM", "Recommended Follow-up")
FOLLOW_UP_DATE = Code("111054", "DCM", "Recommended Follow-up Date")
FOLLOW_UP_INTERVAL = Code("111055", "DCM", "Recommended Follow-up Interval")
TRACKING_UID = Code("112040", "DCM", "Tracking Unique Identifier")
FINDING = Code("121071", "DCM", "Finding")
IMPRESSION = Code("121073", "DCM", "Impression")
COMMENT = Code("121106", "DCM", "Comment")

SOLID_CORE = Code("SOLID-CORE", OURS, "Mean diameter of the solid core")
SUSPICION = Code("SUSPICION", OURS, "Suspicion of malignancy")
TYPE = Code("TYPE", OURS, "Nodule type")
MARGIN = Code("MARGIN", OURS, "Margin")
CHANGE = Code("CHANGE", OURS, "Change since the prior")
DOUBLING_TIME = Code("DOUBLING-TIME", OURS, "Volume doubling time")
POSITION = Code("POSITION", OURS, "Series and image")
VERSION = Code("VERSION", OURS, "Lung-RADS version")
MODIFIER = Code("MODIFIER", OURS, "Lung-RADS modifier")
ACTION = Code("ACTION", OURS, "Recommended action")
GUIDELINE = Code("GUIDELINE", OURS, "Guideline")
DESCRIPTION = Code("DESCRIPTION", OURS, "Description")
ADVICE = Code("ADVICE", OURS, "Usual advice")
SIGNIFICANT = Code("SIGNIFICANT", OURS, "Significant other finding")
YES = Code("373066001", "SCT", "Yes")
NOT_ASSESSED = Code("NOT-ASSESSED", OURS, "Not assessed")
MODELS = Code("MODELS", OURS, "Software and model versions")
NOTICE = Code("NOTICE", OURS, "Notice")

LOBE_CODES = {
    "RUL": Code("RID1303", "RADLEX", "right upper lobe"),
    "RML": Code("RID1310", "RADLEX", "right middle lobe"),
    "RLL": Code("RID1315", "RADLEX", "right lower lobe"),
    "LUL": Code("RID1327", "RADLEX", "left upper lobe"),
    "LLL": Code("RID1338", "RADLEX", "left lower lobe"),
}
TYPE_CODES = {
    "solid": Code("RID5741", "RADLEX", "solid"),
    "part_solid": Code("RID46011", "RADLEX", "part-solid"),
    "non_solid": Code("RID46016", "RADLEX", "non-solid"),
}
CATEGORY_CODES = {
    Category.INCOMPLETE: Code("RID50135", "RADLEX", "Lung-RADS 0"),
    Category.NEGATIVE: Code("RID50136", "RADLEX", "Lung-RADS 1"),
    Category.BENIGN: Code("RID50137", "RADLEX", "Lung-RADS 2"),
    Category.PROBABLY_BENIGN: Code("RID50138", "RADLEX", "Lung-RADS 3"),
    Category.SUSPICIOUS: Code("RID50139", "RADLEX", "Lung-RADS 4A"),
    Category.VERY_SUSPICIOUS: Code("RID50140", "RADLEX", "Lung-RADS 4B"),
    Category.FURTHER_SIGNS: Code("RID50141", "RADLEX", "Lung-RADS 4X"),
}
CHANGE_CODES: dict[Change, Code] = {
    "baseline": Code("C1442488", "UMLS", "Baseline"),
    "new": Code("RID5720", "RADLEX", "new"),
    "stable": Code("RID39268", "RADLEX", "unchanged"),
    "growing": Code("RID36043", "RADLEX", "increased"),
    "smaller": Code("RID36044", "RADLEX", "decreased"),
}
MARGIN_CODES: dict[Margin, Code] = {
    "sharp": Code("RID5714", "RADLEX", "smooth"),
    "lobulated": Code("RID5711", "RADLEX", "lobular"),
    "spiculated": Code("RID5713", "RADLEX", "spiculated"),
    "indistinct": Code("INDISTINCT", OURS, "indistinct"),
}
