import numpy as np

from slide_sequencer.alignment.faces import REACH, face_leads, find_faces


def odds_of(down, strength):
    faces = np.where(down, -1, 1)
    earlier = np.arange(len(faces))[:, None] - np.arange(1, REACH + 1)
    return strength * faces[:, None] * faces[earlier] * (earlier >= 0)


def test_the_fewer_face_is_down_and_one_wrong_pair_changes_nothing():
    down = np.arange(20) % 3 > 0
    odds = odds_of(down, 6.0)
    odds[10, 0] *= -1
    mirrored, unsure = find_faces(odds)
    assert mirrored.tolist() == (~down).tolist()
    assert not unsure.any()


def test_weak_evidence_turns_nothing_over():
    mirrored, unsure = find_faces(odds_of(np.arange(20) == 7, 0.3))
    assert not mirrored.any()
    assert unsure[7]


def test_an_untried_face_of_a_symmetric_specimen_does_not_lose_to_a_poor_fit():
    fits = np.tile([2.6, 2.45], (9, 3, 1))
    fits[4, 0], fits[6, 0] = (np.nan, 2.4), (np.nan, 2.6)
    np.testing.assert_allclose(face_leads(fits)[[3, 4, 6], 0], [0.15, 0, -0.15], atol=1e-9)
    fits[:4, 0, 1] = np.nan  # In a lopsided specimen, the search is believed.
    assert face_leads(fits)[4, 0] < -1
