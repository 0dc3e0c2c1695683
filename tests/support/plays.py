"""Small TEI documents with a structure."""

from tests.support.synthetic import generate_text


def build_tei(body, header=""):
    return (
        f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader>{header}</teiHeader>'
        f"<text><body>{body}</body></text></TEI>"
    ).encode()


def build_play(scene_authors, word_count=600):
    """Return two acts of two scenes. In each scene, Ann speaks verse and then Bob prose."""

    def build_scene(index):
        words = generate_text(scene_authors[index], f"scene {index}", 2 * word_count).split()
        verse, prose = " ".join(words[:word_count]), " ".join(words[word_count : 2 * word_count])
        return (
            f'<div type="scene"><sp who="#Ann"><l>{verse}</l></sp>'
            f'<sp who="#Bob"><p>{prose}</p></sp></div>'
        )

    acts = (build_scene(index) + build_scene(index + 1) for index in (0, 2))
    return build_tei("".join(f'<div type="act">{scenes}</div>' for scenes in acts))
