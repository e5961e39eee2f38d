"""Each lesson's story, run once for all the tests that read it."""

import functools

from gradwalk.course import catalog, running


@functools.cache
def story(name):
    return running.read(catalog.find(name))


def blocks(name, kind):
    return [block for page in story(name).pages for block in page.blocks if isinstance(block, kind)]
