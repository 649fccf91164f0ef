"""Gives each passage of a result the name of its collection, so that no stage before needs to know of names."""

from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from rag_cli.records import Answer, Cell, Citation, Passage, Results, Row, Verification
from rag_cli.store.catalog import Catalog
from rag_cli.store.collections import name_of
from rag_cli.store.union import UnionCatalog, home_of

Result = TypeVar("Result")


def with_collections(result: Result, catalog: Catalog) -> Result:
    if not (isinstance(catalog, UnionCatalog) or name_of(catalog.folder)):
        return result
    name = cache(name_of)

    @cache
    def collection_of(path: Path) -> str | None:
        document = catalog.document(path)
        return name(home_of(catalog, document.id)[0].folder) if document else None

    def named(value: Any) -> Any:
        match value:
            case Passage():
                return replace(value, collection=collection_of(value.path))
            case Answer() | Cell() | Citation() | Results() | Row() | Verification():
                return replace(value, **{field.name: named(getattr(value, field.name)) for field in fields(value)})
            case tuple() | list():
                return type(value)(map(named, value))
            case dict():
                return {key: named(item) for key, item in value.items()}
        return value

    return cast("Result", named(result))
