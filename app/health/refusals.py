"""What to do about an item that a marketplace refuses, for the alert and the page alike."""

import re

from app.alerts.wording import _


def mend(refusal: str) -> str:
    """By the marketplace's code for it."""
    mends = {
        "IS_ARCHIVED": _("Restore it from the archive, or take it out of the source."),
        "offer_id_not_found|NOT_FOUND_ERROR|NotFound": _(
            "The marketplace does not know this offer. Check that its card exists."
        ),
        "IS_NOT_CREATED|NOT_BEEN_TAGGED": _("Its card is being checked. This may pass by itself."),
        "PRICE_IS_NOT_SENT": _("Give it a price in the seller's account."),
        "TnvedRequired": _("Add its customs code to its card."),
        "KGT|MULTIBOX|DELIVERY|Restriction": _(
            "This warehouse may not sell it. Check its size and category, or use another warehouse."
        ),
        "TOO_BIG|UploadDataLimit|barcode in the quantity": _("Mend its quantity in the source."),
    }
    fitting = (text for signs, text in mends.items() if re.search(signs, refusal, re.IGNORECASE))
    return next(fitting, _("Open its card in the seller's account and mend what the reason names."))
