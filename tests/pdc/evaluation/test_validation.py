from pdc.evaluation.validation import path_accuracy


def test_path_accuracy_sets_turns_with_nothing_to_cover_apart():
    turns = [(True, 0, 0), (False, 0, 0), (True, 0, 0), (True, 2, 2), (False, 1, 3)]
    records = [dict(zip(("exact", "covered", "best_covered"), t, strict=True)) for t in turns]
    expected = {"exact_match": 3 / 5, "exact_match_with_path": 1 / 2, "coverage": 3 / 5}
    assert path_accuracy(records) == expected
    assert path_accuracy(records[:1])["coverage"] is None
