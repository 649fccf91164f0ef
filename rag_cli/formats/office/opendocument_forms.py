"""What the controls of an OpenDocument form show: a tick, a choice, or the text that was typed."""

from xml.etree.ElementTree import Element

from rag_cli.formats.archive import integer
from rag_cli.formats.forms import box
from rag_cli.formats.office.fields import chosen

_TYPED = frozenset(["text", "textarea", "formatted-text", "combobox", "number", "date", "time"])


def controls(content: Element) -> dict[str, str]:
    """Each control's text by its id. They are listed apart from the places where they are drawn."""
    return {one.attrib["id"]: _shown(one) for forms in content.iter("forms") for one in forms.iter() if one.get("id")}


def _shown(control: Element) -> str:
    label = control.get("label", "")
    if control.tag == "checkbox":
        return box(control.get("current-state") == "checked") + label
    if control.tag == "radio":
        return box(control.get("current-selected") == "true") + label
    if control.tag == "listbox":
        return ", ".join(one.get("label", "") for one in control if one.get("current-selected") == "true")
    if control.tag in _TYPED:
        return control.get("current-value") or control.get("value", "")
    return label if control.tag == "fixed-text" else ""


def fieldmark(mark: Element) -> str:
    """A tick box or a list of the kind that Word has."""
    settings = {one.get("name"): one.get("value") for one in mark}
    if mark.get("type", "").endswith("FORMCHECKBOX"):
        return box(settings.get("Checkbox_Checked") == "true")
    entries = [one.get("value", "") for one in mark if one.get("name") == "Dropdown_ListEntry"]
    return chosen(entries, integer(settings.get("Dropdown_Selected"), len(entries)))
