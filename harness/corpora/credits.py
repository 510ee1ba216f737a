"""Who made the open corpora, and on what terms they may be used."""

GDTB_CREDIT = (
    "GDTB, the GUM Discourse Treebank (Liu et al., EMNLP 2024), github.com/amir-zeldes/gum. "
    "Annotations: CC BY 4.0. Texts: Creative Commons licences by genre, some non-commercial. "
    "GUM's LICENSE.txt gives the terms and names the annotators."
)
TED_MDB_CREDIT = (
    "TED-MDB (Zeyrek et al. 2019), github.com/MurathanKurfali/Ted-MDB-Annotations. CC BY 4.0."
)
