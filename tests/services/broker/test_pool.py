import random

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.codec import decode, encode
from driveprint.learning.network import HiddenLayer, Network
from driveprint_broker import pool
from driveprint_broker.pool import Pool
from driveprint_proto.messages import Infer, Inference, Question, Reply


def network(seed, neurons=512):
    chance = np.random.default_rng(seed)
    weights = chance.integers(-9, 9, (3, neurons), np.int16)
    hidden = HiddenLayer(weights, np.zeros(neurons, np.int32), shift=0)
    return Network(hidden, chance.integers(-99, 99, (neurons, 2), np.int32))


def request(seq, *nets, rows=1, sender="apps"):
    inputs = np.random.default_rng(seq).integers(-50, 50, (len(nets), rows, 3), np.int16)
    questions = [Question(net.id, own, net) for net, own in zip(nets, inputs, strict=True)]
    return Infer(sender=sender, seq=seq, questions=questions)


def answers_in(reply):
    return decode(memoryview(reply.result), list[Inference])


def rows_in(inbox):
    return [[len(question.inputs) for question in infer.questions] for infer in inbox]


class Bench:
    """A pool, with cores that answer when the test says so."""

    def __init__(self, *cores):
        self.pool, self.replies, self.now = Pool(self._send), [], 0.0
        self.inboxes, self._known, self._boots = {}, {}, 0
        for core in cores:
            self.start(core)

    def start(self, core):
        self._boots += 1
        self.inboxes[core], self._known[core] = [], {"boot": str(self._boots)}
        self.look()

    def look(self):
        self.pool.set_cores({core: self._known[core]["boot"] for core in self.inboxes}, self.now)
        self.pool.dispatch(self.now)

    def submit(self, infer):
        accepted = self.pool.submit(infer)
        self.pool.dispatch(self.now)
        return accepted

    def answer(self, core, error=None):
        infer = self.inboxes[core].pop(0)
        result = encode([self._evaluate(core, question) for question in infer.questions])
        reply = Reply(seq=infer.seq, result=msgspec.Raw(result), error=error)
        self.pool.on_reply(core, reply, self.now)
        self.pool.dispatch(self.now)
        return reply

    def drain(self):
        while busy := [core for core, inbox in self.inboxes.items() if inbox]:
            self.answer(busy[0])

    def _evaluate(self, core, question):
        known = self._known[core]
        net = known[question.network] = question.weights or known.get(question.network)
        return Inference(net.evaluate(question.inputs) if net else None)

    def _send(self, to, message):
        if isinstance(message, Reply):
            self.replies.append(message)
        elif to in self.inboxes:
            self.inboxes[to].append(message)
        return isinstance(message, Reply) or to in self.inboxes


@given(st.integers(0, 10_000))
def test_each_request_is_answered_rightly_and_once_while_cores_come_and_go(seed):
    chance, bench, nets, sent = random.Random(seed), Bench("a"), [network(0), network(1, 16)], []
    for _ in range(80):
        core = chance.choice("abc")
        match chance.randrange(7):
            case 0 | 1:
                pending = chance.choices(nets, k=chance.randint(1, 3))
                sent.append(request(len(sent), *pending, rows=chance.choice((0, 1, 5, 300))))
                bench.submit(sent[-1])
            case 2:
                bench.start(core)
            case 3:
                bench.inboxes.pop(core, None)
                bench.look()
            case _ if bench.inboxes.get(core):
                # A second copy of a reply changes nothing.
                bench.pool.on_reply(core, bench.answer(core), 0)
    bench.start("d")
    bench.drain()
    assert sorted(reply.seq for reply in bench.replies) == list(range(len(sent)))
    for reply in bench.replies:
        for question, answer in zip(sent[reply.seq].questions, answers_in(reply), strict=True):
            assert np.array_equal(answer.outputs, question.weights.evaluate(question.inputs))


def test_work_goes_to_the_least_busy_core():
    bench, net = Bench("a", "b"), network(0)
    for seq, rows in enumerate((100, 1, 1)):
        bench.submit(request(seq, net, rows=rows))
    assert [rows_in(inbox) for inbox in bench.inboxes.values()] == [[[100]], [[1], [1]]]


def test_rows_of_several_vehicles_wait_and_go_in_one_batch():
    bench, net = Bench(), network(0)
    for seq in range(5):
        bench.submit(request(seq, net, network(seq % 2 + 1), sender=f"apps-{seq}"))
    bench.start("a")
    assert rows_in(bench.inboxes["a"]) == [[5, 3, 2]]


def test_work_that_a_core_sits_on_is_redone():
    bench = Bench("a")
    bench.submit(request(0, network(0)))
    bench.inboxes["a"].clear()
    bench.now = pool.BATCH_TIMEOUT_S + 1
    bench.look()
    bench.drain()
    assert len(bench.replies) == 1


def test_a_refusal_by_the_core_reaches_the_asker_once():
    bench = Bench("a")
    bench.submit(request(0, network(0), rows=300))
    while bench.inboxes["a"]:
        bench.answer("a", error="too many neurons")
    assert [answers_in(reply) for reply in bench.replies] == [[Inference(error="too many neurons")]]


def test_a_bad_question_spoils_no_other_in_its_request():
    bench, net = Bench("a"), network(0)
    (sound,) = request(0, net).questions
    too_wide = Question(net.id, np.zeros((1, 4), np.int16))
    bench.submit(Infer(sender="apps", questions=[sound, too_wide, Question("new", sound.inputs)]))
    bench.drain()
    ((answered, refused, unknown),) = map(answers_in, bench.replies)
    assert np.array_equal(answered.outputs, net.evaluate(sound.inputs))
    assert "takes 3 inputs" in refused.error
    assert unknown == Inference()


def test_questions_past_the_limit_are_turned_away(monkeypatch):
    monkeypatch.setattr(pool, "MAX_WAITING_QUESTIONS", 6)
    bench, net = Bench(), network(0)
    accepted = [bench.submit(request(seq, net, net)) for seq in (0, 1, 1, 2, 3)]
    assert accepted == [True] * 4 + [False]
    bench.start("a")
    bench.drain()
    assert bench.pool.depth == 0


def test_new_weights_reach_a_core_with_their_first_question_and_not_again():
    bench, net = Bench("a"), network(0)
    for seq, has_weights in enumerate((True, False)):
        bench.submit(request(seq, net))
        assert (bench.inboxes["a"][0].questions[0].weights is not None) == has_weights
        bench.answer("a")
    assert len(bench.replies) == 2


def test_what_a_small_core_refuses_goes_to_another_and_is_not_offered_again():
    bench, net = Bench("board", "large"), network(0)
    bench.submit(request(0, net))
    bench.answer("board", error="too many neurons")
    bench.submit(request(1, net))
    bench.submit(request(2, network(1)))
    assert [len(inbox) for inbox in bench.inboxes.values()] == [1, 2]
    bench.drain()
    assert [answers_in(reply)[0].error for reply in bench.replies] == [None] * 3


def test_a_network_that_every_core_refuses_fails_and_is_tried_again_later():
    bench, net = Bench("a", "b"), network(0)
    bench.submit(request(0, net))
    for core in "ab":
        bench.answer(core, error="too many neurons")
    bench.submit(request(1, net))
    bench.drain()
    assert [answers_in(reply)[0].error for reply in bench.replies] == ["too many neurons", None]


@pytest.mark.parametrize(
    "result",
    [
        "text",
        [],
        [Inference(np.zeros((2, 2), np.int64))],
        [Inference(np.zeros((1, 2), np.float64))],
    ],
)
def test_a_malformed_reply_never_reaches_the_asker(result):
    bench, asked = Bench("guest", "own"), request(0, network(0))
    bench.submit(asked)
    reply = Reply(seq=bench.inboxes["guest"].pop().seq, result=msgspec.Raw(encode(result)))
    bench.pool.on_reply("guest", reply, 0)
    bench.look()
    bench.drain()
    ((answer,),), (question,) = map(answers_in, bench.replies), asked.questions
    assert np.array_equal(answer.outputs, question.weights.evaluate(question.inputs))
