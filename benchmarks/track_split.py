"""The split of the test motions by take. Within each kind, sorted by name, every fifth is held out.

The kinds are model-labelled from the clips' captions. CMU takes are from mocap.cs.cmu.edu.
"""

KINDS = {
    "walk": (
        "02_01 02_02 07_01 07_02 08_01 08_04 08_05 "
        "16_15 16_21 16_31 16_33 16_34 16_47 35_01 mass_walk"
    ),
    "turn": "16_11 16_13 16_17 16_18 16_19 16_20 16_23 16_25 16_27 16_29",
    "sideways and backwards": "09_12 wd2_WalkBackward00 wd2_tt_sidestep_1",
    "gesture": "02_05 02_06 05_14 14_04 14_24 14_37 jesse_dance wave_hello wd2_pick_walk_1",
    "G1 walk": " ".join(f"0807_yanjie_walk_{number:03}" for number in range(1, 11)),
    "run": (
        "02_03 09_01 09_02 127_03 127_04 127_05 127_13 127_14 127_15 127_16 "
        "16_08 16_35 16_37 16_39 16_41 16_43 16_55"
    ),
    "run over or under": "127_25 127_29 127_31 127_33 127_35",
    "jump": "02_04 14_07 14_08 14_14 16_01 16_02 16_03 16_05 16_07",
    "kick": "10_01 10_03 11_01",
}
CALM = ("walk", "turn", "sideways and backwards", "gesture", "G1 walk")
LEFT_OUT = {
    "uneven ground": "03_01 03_02",
    "stairs": "14_21 14_22",
    "a stool": "14_27 14_28 14_31 14_32",
    "a box": "sub3_largebox_003_mj_w_obj",
}

HELD_OUT = {kind: sorted(takes.split())[2::5] for kind, takes in KINDS.items()}
TRAINING = [
    take for kind, takes in KINDS.items() for take in takes.split() if take not in HELD_OUT[kind]
]
