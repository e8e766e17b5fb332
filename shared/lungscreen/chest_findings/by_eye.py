"""The findings that only the reader assesses. docs/chest-findings.md has the limits of their advice."""

from lungscreen.chest_findings.kind import Grade, Kind, Quantity, snomed

NORMAL = Grade("normal", "no significant finding")
OTHER = Grade("other", "abnormal", "Clinical review.")
REVIEW_FIBROSIS = "Referral to pulmonology."
CT_OR_MRI = "CT with contrast, or MRI."


def _size(words: str) -> Quantity:
    return Quantity(words, "mm", "mm", limits=(1, 300))


AORTA = Kind(
    "aorta",
    "Aorta",
    snomed(15825003, "Aorta"),
    (
        NORMAL,
        Grade("dilated", "dilated", "Surveillance, or referral to cardiology.", "aortic_aneurysm"),
        Grade(
            "aneurysm",
            "aneurysm",
            "Referral to cardiology or vascular surgery.",
            "aortic_aneurysm",
            snomed(67362008, "Aortic aneurysm"),
        ),
        OTHER,
    ),
    _size("diameter"),
)
NODES = Kind(
    "nodes",
    "Lymph nodes and mediastinum",
    snomed(72410000, "Mediastinum"),
    (
        NORMAL,
        Grade(
            "enlarged",
            "enlarged nodes",
            "If 15 mm or more and unexplained: clinical review, and CT with contrast in 3 to 6 months.",
            code=snomed(30746006, "Lymphadenopathy"),
        ),
        Grade("mass", "mediastinal mass", CT_OR_MRI, "mass", other_finding="mediastinal_tumour"),
        OTHER,
    ),
    _size("short axis"),
)
PLEURA = Kind(
    "pleura",
    "Pleura",
    snomed(3120008, "Pleura"),
    (
        NORMAL,
        Grade("plaques", "plaques"),
        Grade("effusion", "effusion", "If new: clinical review.", code=snomed(60046008, "Pleural effusion")),
        Grade("mass", "mass or nodular thickening", "CT with contrast, and referral to pulmonology.", "mass"),
        OTHER,
    ),
)
FIBROSIS = Kind(
    "fibrosis",
    "Fibrosis and interstitial disease",
    snomed(39607008, "Lung"),
    (
        NORMAL,
        Grade(
            "fibrosis",
            "fibrotic change",
            REVIEW_FIBROSIS,
            "pulmonary_fibrosis",
            snomed(112674009, "Fibrosis"),
            "fibrotic_change",
        ),
        Grade("other", "interstitial disease without fibrosis", REVIEW_FIBROSIS, "other_interstitial_disease"),
    ),
)
THYROID = Kind(
    "thyroid",
    "Thyroid",
    snomed(69748006, "Thyroid"),
    (
        NORMAL,
        Grade(
            "nodule",
            "nodule",
            "If 15 mm or more, or suspicious: ultrasound.",
            "mass",
            snomed(237495005, "Thyroid Nodule"),
            "thyroid_nodule",
        ),
        OTHER,
    ),
    _size("diameter"),
)
ADRENAL = Kind(
    "adrenal",
    "Adrenal glands",
    snomed(23451007, "Adrenal gland"),
    (
        NORMAL,
        Grade(
            "nodule",
            "nodule",
            "If 10 mm or more, over 10 HU and not stable for a year: adrenal CT or MRI.",
            "mass",
            other_finding="adrenal_nodule",
        ),
        OTHER,
    ),
    _size("diameter"),
)
LIVER = Kind(
    "liver",
    "Liver",
    snomed(10200004, "Liver"),
    (
        NORMAL,
        Grade(
            "lesion",
            "focal lesion",
            f"If 10 mm or more and not a cyst: {CT_OR_MRI}",
            "mass",
            other_finding="hepatic_nodule",
        ),
        OTHER,
    ),
    _size("diameter"),
)
KIDNEY = Kind(
    "kidney",
    "Kidneys",
    snomed(64033007, "Kidney"),
    (
        NORMAL,
        Grade(
            "lesion",
            "focal lesion",
            f"Unless uniform and either -9 to 20 HU or at least 70 HU: {CT_OR_MRI}",
            "mass",
            other_finding="renal_nodule",
        ),
        OTHER,
    ),
    _size("diameter"),
)
BONE = Kind(
    "bone",
    "Bones",
    snomed(272673000, "Bone"),
    (
        NORMAL,
        Grade("osteopenia", "low density, as in osteopenia"),
        Grade("osteoporosis", "low density, as in osteoporosis", "Clinical review; DXA may help."),
        Grade("fracture", "vertebral fracture", "Clinical review; DXA may help."),
        Grade("lesion", "suspicious lesion", "Clinical review and further imaging.", "mass"),
        OTHER,
    ),
    Quantity("L1", "HU", "[hnsf'U]", limits=(-200, 2000)),
)
