from pdc.inference.consensus import consensus


def test_the_answer_nearest_to_all_samples_wins_even_if_none_is_equal():
    samples = ["he sits on a chair", "the man sits on the sofa", "he sits by the sofa", "no ."]
    assert consensus(["no .", "he sits on the sofa ."], samples) == "he sits on the sofa ."


def test_a_sample_may_win_and_the_best_beam_wins_a_tie():
    assert consensus(["yes"], ["no he is not", "no he is not", "yes"]) == "no he is not"
    assert consensus(["yes .", "yes"], ["yes", "?"]) == "yes ."
