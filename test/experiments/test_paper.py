from firewalker.experiments import paper
from firewalker.experiments.paper import Reading
from firewalker.experiments.trials import Method, Trial, TrialResult


def test_the_papers_dqn_learns_the_small_map():
    outcome = Trial(Method.named("paper_dqn", episodes=150), paper.problems()[0], 0).run()
    assert outcome.excess_cost == 0
    assert outcome.curve[-1][0] > outcome.curve[0][0]


def test_a_curve_is_read_through_its_running_mean():
    outcome = TrialResult(0, best_cost=8, cost=8, curve=[[-1, 58]] * 100 + [[1, 8]] * 100)
    assert Reading.of([outcome]) == Reading(148, 126, 1.0, 1, 1)


def test_claims_can_hold_and_can_fail():
    as_claimed = [Reading(1700, None, -0.3, 5, 5)] * 2 + [Reading(220, 990, 0.1, 5, 5)]
    otherwise = [Reading(60, 100, 0.1, 4, 5)] * 2 + [Reading(None, None, -9, 0, 5)]
    for readings, verdict in ((as_claimed, True), (otherwise, False)):
        claims = paper.claims(dict(zip(paper.METHODS, readings, strict=True)))
        assert {claim.holds for claim in claims} == {verdict}
