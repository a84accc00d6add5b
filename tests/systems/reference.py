"""What is known of the files in the reference data."""

import math
from typing import NamedTuple

from ruleweave.files import read_text
from ruleweave_plugins.environments.dot.model import parse_model


class Known(NamedTuple):
    file: str
    counts: tuple[int, int, int]  # states, actions, observations
    goal: dict | None = None
    shortest: float | None = None
    walk: float = math.inf  # without a reset
    value: float | None = None  # the discounted return of random play


def output(text):
    return {"goal_output": [text]}


def states(*names):
    return {"goal_state": list(map(str, names))}


FIN = output("ACK+FIN(NEXT,CURRENT,0)")
WILL = output("Empty__c2_SubAck__Pub(c2,my_topic,bye)")
PAIRED = output("BTLE|BTLE_DATA|L2CAP_Hdr|SM_Hdr|SM_Pairing_Response")
QOS = output("c2_Pub_c2_my_topic_messageQos1__c1_Pub_c1_my_topic_messageQos1__c1_PubAck")

MODELS = [
    Known("TCP_Linux_Client.dot", (15, 10, 11), FIN, 3),
    Known("tcp_server_ubuntu_trans.dot", (57, 12, 9), FIN, 5),
    Known("OpenSSL_1.0.2_server_regular.dot", (7, 7, 7), output("ChangeCipherSpec & Finished"), 4),
    Known("JSSE_1.8.0_25_server_regular.dot", (9, 8, 10), output("ChangeCipherSpec / Finished"), 3),
    Known("mosquitto__two_client_will_retain.dot", (18, 9, 21), WILL, 5, 217.7),
    Known("nRF52832.dot", (5, 9, 11), PAIRED, 2, 36),
    Known("ASN_learnresult_MAESTRO_fix.dot", (6, 14, 10), output("900080"), 3, 99),
    Known("coffee_moore.dot", (3, 2, 3), output("coffee"), 2, 4),
    Known("car_alarm.dot", (6, 2, 2), states("q7_locked_open"), 3, 9),
    Known("mqtt_mdp.dot", (62, 9, 49), QOS, 5.764, 1098),
]

POMDPS = [
    Known("tiger.pomdp", (2, 3, 2), value=-606.667),
    Known("tiger.aaai.POMDP", (2, 3, 2), value=-121.333),
    Known("1d.pomdp", (4, 2, 2), states("goal"), 1.33, 4, 0.872),
    Known("cheese.pomdp", (11, 4, 7), states(10), 3.9, 96.4, 0.250),
    Known("4x3.pomdp", (11, 4, 6), states(3), 4.35, 63.33, -1.024),
    Known("4x4.pomdp", (16, 4, 2), states(15), 3.2, 48.76, 0.431),
    Known("shuttle.95.POMDP", (8, 3, 5), value=-4.062),
    Known("network.pomdp", (7, 4, 2), value=-243.638),
    Known("loadunload.pomdp", (10, 2, 3), value=1.198),
    Known("hallway.pomdp", (60, 5, 21), states(56, 57, 58, 59), 10.31, 824.65, 0.044),
    Known("hallway2.pomdp", (92, 5, 17), states(68, 69, 70, 71), 12.67, 1143.61, 0.027),
]


def read_model(path, kind=None, start=None):
    return parse_model(read_text(path), path, kind, start)
