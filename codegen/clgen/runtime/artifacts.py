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
from clgen.runtime.records import tuned
from clgen.schedule import Target
from clgen.spec import Spec


def artifact_for(spec: Spec, target: Target) -> Artifact:
    """The kernel for a spec, with the schedule of its tuning record if it has one."""
    spec = tuned(spec, target)
    key = cache.make_key(spec.to_dict(), repr(target), _generator_digest())
    if stored := cache.load("sources", key):
        name, source, manifest, explanation = json.loads(stored)
        return Artifact(name, source, Manifest.from_dict(manifest), explanation)
    artifact = generate(spec, target)
    entry = artifact.name, artifact.source, artifact.manifest.to_dict(), artifact.explanation
    cache.store("sources", key, json.dumps(entry).encode())
    return artifact


@functools.cache
def _generator_digest() -> str:
    """Changes with clgen's code and templates, which a version number would miss in a checkout."""
    code = Path(__file__).parents[1].rglob("*.py")
    templates = Path(str(resources.files("clgen_templates"))).glob("kernels/**/*.j2")
    digest = hashlib.sha256(jinja2.__version__.encode())
    for path in sorted(code) + sorted(templates):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
