"""Generated sources and manifests, kept in the disk cache."""

import functools
import hashlib
import json
from importlib import resources
from pathlib import Path

import jinja2

from clgen.emit import Artifact, generate
from clgen.manifest import Manifest
from clgen.runtime import cache
from clgen.runtime.records import find_records, tuned, with_record
from clgen.schedule import Target
from clgen.spec import Spec


def artifact_for(spec: Spec, target: Target, records: Path | None = None) -> Artifact:
    """The kernel for a spec, with the schedule of its tuning record if it has one."""
    records = find_records(records)
    # Only a schedule that the planner has accepted can be in the cache.
    if artifact := _stored(with_record(spec, target, records), target):
        return artifact
    spec = tuned(spec, target, records)
    if artifact := _stored(spec, target):
        return artifact
    artifact = generate(spec, target)
    entry = artifact.name, artifact.source, artifact.manifest.to_dict(), artifact.explanation
    cache.store("sources", _key(spec, target), json.dumps(entry).encode())
    return artifact


def _stored(spec: Spec, target: Target) -> Artifact | None:
    if not (entry := cache.load("sources", _key(spec, target))):
        return None
    name, source, manifest, explanation = json.loads(entry)
    return Artifact(name, source, Manifest.from_dict(manifest), explanation)


def _key(spec: Spec, target: Target) -> str:
    return cache.make_key(spec.to_dict(), repr(target), _generator_digest())


@functools.cache
def _generator_digest() -> str:
    """Changes with clgen's code and templates, which a version number would miss in a checkout."""
    code = Path(__file__).parents[1].rglob("*.py")
    templates = Path(str(resources.files("clgen_templates"))).glob("kernels/**/*.j2")
    digest = hashlib.sha256(jinja2.__version__.encode())
    for path in sorted(code) + sorted(templates):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
