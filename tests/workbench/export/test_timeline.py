"""The timeline of a run as svg, png and a web page."""

import xml.etree.ElementTree as ElementTree

import pytest
from browsers import resize, sideways_overflow, smallest_text
from helpers import gradwalk, write_script
from PIL import Image

SCRIPT = """
    small = gw.tensor(1.0, requires_grad=True, name="</script><b>&")
    large = gw.tensor(10.0, requires_grad=True)
    for step in range(600):
        loss = small * small + large * large
        loss.backward()
        with gw.no_grad():
            small -= 0.25 * small.grad
            large -= 1.5 * large.grad
        small.grad = large.grad = None
"""


def exported(folder, name):
    result = gradwalk("export", "--timeline", write_script(folder, SCRIPT).name, "-o", name, cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder / name


def test_the_svg_names_the_finding_and_keeps_names_as_text(tmp_path):
    texts = [x.text for x in ElementTree.parse(exported(tmp_path, "run.svg")).findall(".//{*}text")]
    assert texts[0] == "model.py: the learning rate is too high (600 passes)"
    assert {"</script><b>& ▼ 1", "large ▼ 1", "log scale", "inf", "gradient norm"} <= set(texts)


def test_the_png_has_the_size_of_the_svg_twice(tmp_path):
    assert Image.open(exported(tmp_path, "run.png")).width == 1920


@pytest.mark.parametrize("name", ["run.gif", "run"])
def test_another_format_is_refused_before_the_script_runs(tmp_path, name):
    result = gradwalk("export", "--timeline", write_script(tmp_path, "print('ran')"), "-o", tmp_path / name)
    assert result.returncode == 2 and "one of: svg, png, html." in result.stderr and "ran" not in result.stderr.split()


def test_the_page_sorts_its_table_and_opens_a_walk(browser, tmp_path):
    def find(selector):
        return browser.find_elements("css selector", selector)

    browser.get(exported(tmp_path, "run.html").as_uri())
    assert find("#losses h2")[0].text == "loss = 101"
    assert [row.text.split()[-4] for row in find("#rows tr")] == ["2", "20"]  # The gradients at pass 1.
    find("#headings button")[1].click()
    assert [x.text for x in find("#rows td:first-child")] == ["large ▼ 1", "</script><b>& ▼ 1"]
    find("#open")[0].click()
    browser.switch_to.frame(find("iframe")[0])
    assert "the learning rate is too high" in find("h1")[0].text
    browser.switch_to.default_content()
    find("dialog button")[0].click()
    find("#pass")[0].send_keys("\ue014" * 4)  # The right arrow.
    assert find("#other code")[0].text == "gradwalk --call 5 model.py" and not find("#open")[0].is_enabled()
    for screen in (320, 568), (1920, 1080):
        resize(browser, *screen)
        assert sideways_overflow(browser) == 0 and smallest_text(browser)[0] >= 12


def test_the_svg_writes_the_code_in_a_finding_without_backticks(tmp_path):
    script = write_script(tmp_path, SCRIPT.replace("large -= 1.5 * large.grad", "moved = large - 0.1 * large.grad"))
    script.write_text(script.read_text().replace("moved", "large").replace("small.grad = large.grad", "small.grad"))
    assert "`" in gradwalk("check", script).stdout
    assert gradwalk("export", "--timeline", script, "-o", tmp_path / "run.svg").returncode == 0
    assert "`" not in (tmp_path / "run.svg").read_text(encoding="utf-8")


def test_a_walk_in_the_page_has_the_finding_of_the_run(tmp_path):
    assert "Over the run, the learning rate is too high" in exported(tmp_path, "run.html").read_text(encoding="utf-8")
