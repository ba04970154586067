"""Turns builds and upstreams into the text of a manifest, and a list of what was guessed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Final

from drywarp.adopt.init.archs import excuses
from drywarp.adopt.init.draft import Build, Guess, Platform, Upstream, usable_name
from drywarp.adopt.init.toml_text import table_lines
from drywarp.manifest.records import SOURCE_PREFIX, Backend

_HEADER: Final = "# Guessed by `drywarp init`. Read it through, then run `drywarp check`."
_NO_URL: Final = "TODO-the-git-URL"


class Composer:
    def __init__(self, builds: Sequence[Build], upstreams: Sequence[Upstream], *, submodules: bool) -> None:
        self.guesses: list[Guess] = []
        self.todo: list[str] = []
        self._targets: dict[tuple[Backend, tuple[str, ...]], str] = {}
        self._components: list[str] = []
        self._upstreams = upstreams
        lines = [_HEADER, *(line for upstream in upstreams for line in self._source(upstream))]
        lines += (line for build in builds for line in self._target(build.platform))
        homes = [
            (build.name, self._targets[build.platform.backend, build.platform.archs]) for build in builds
        ]
        alike = Counter(name for name, _ in set(homes))
        for build, (name, target) in zip(builds, homes, strict=True):
            lines += self._component(build, target, f"{name}-{target}" if alike[name] > 1 else name)
        if submodules:
            lines += table_lines(
                "ci", {"submodules": True}, ["Generated workflows check the submodules out."]
            )
        self.text = "\n".join([*lines, ""])

    def _source(self, upstream: Upstream) -> Iterator[str]:
        subject, todo = f"source.{upstream.name}", []
        pinned = f" at {upstream.commit[:12]}" if upstream.commit else ""
        self.guesses.append(
            Guess(subject, f"{upstream.url or 'an upstream'}{pinned}", f"{upstream.origin} pins it")
        )
        if upstream.patches:
            self.guesses.append(Guess(subject, f"patches {upstream.patches}", "that folder fits it best"))
        if not upstream.url:
            todo.append("set `git`, since the repository does not say where this upstream is")
        self.todo += (f"[{subject}] {each}" for each in todo)
        keys = {
            "git": upstream.url or _NO_URL,
            "track": upstream.track,
            "patches": upstream.patches,
            "mirror": upstream.mirror and dict(zip(("file", "key"), upstream.mirror, strict=True)),
        }
        aside = " `drywarp source bump` moves the pin in drywarp.lock, and not the submodule." * bool(
            upstream.checkout
        )
        return table_lines(subject, keys, [f"Pinned by {upstream.origin}.{aside}", *map(_todo, todo)])

    def _target(self, platform: Platform) -> Iterator[str]:
        if (key := (platform.backend, platform.archs)) in self._targets:
            return iter(())
        taken = self._targets.values()
        first = platform.archs[0] if platform.backend in taken and platform.archs else platform.backend
        name = self._targets[key] = usable_name(first, taken)
        if platform.reason:
            self.guesses.append(
                Guess(f"target.{name}", ", ".join(platform.archs) or "no arch", platform.reason)
            )
        keys = {"backend": platform.backend, "arch": platform.archs, "unchecked": excuses(platform)}
        return table_lines(
            f"target.{name}", keys, [f"Architectures: {platform.reason}."] if platform.reason else []
        )

    def _component(self, build: Build, target: str, wish: str) -> Iterator[str]:
        self._components.append(name := usable_name(wish, self._components))
        subject = f"component.{name}"
        self.guesses.append(Guess(subject, f"a build for {target}", f"from {build.origin}"))
        self.guesses += (Guess(subject, *each) for each in build.guesses)
        self.todo += (f"[{subject}] {each}" for each in build.todo)
        patched = (each.name for each in self._upstreams if each.patches and each.url and not build.source)
        is_confined = build.folder != "." and not build.source and not build.reads_outside
        is_plain_folder = is_confined and re.fullmatch(r"\w[\w./ +-]*", build.folder)
        if is_plain_folder:
            self.guesses.append(Guess(subject, f"paths {build.folder}/**", "it seems to read no other file"))
        keys = {
            "targets": [target] if len(self._targets) > 1 else None,
            "paths": [f"{build.folder}/**"] if is_plain_folder else None,
            "source": build.source,
            "needs": [
                SOURCE_PREFIX + each for each in patched
            ],  # so that a check proves that the patches apply
            "options": build.options,
            "env": build.env,
            "steps": build.steps,
            "artifacts": build.artifacts,
        }
        yield from table_lines(subject, keys, [_sentence(build.origin), *map(_todo, build.todo)])
        if build.tests:
            how = (
                "on the emulator, which checks every kernel that they launch"
                if "emulate" in build.tests[0]
                else ""
            )
            self.guesses.append(
                Guess(
                    f"check.{name}-tests", f"tests {how}".strip(), "the project has tests or programs to run"
                )
            )
            keys = {"component": name, "job": "same", "steps": build.tests}
            yield from table_lines(f"check.{name}-tests", keys, [f"Its tests{how and f', {how}'}."])


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def _todo(text: str) -> str:
    return f"To do: {text}"
