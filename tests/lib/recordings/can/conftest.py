import pytest


@pytest.fixture(scope="session")
def dbc():
    return """VERSION ""
BS_:
BU_: CAR
BO_ 256 MOTION: 8 CAR
 SG_ SPEED : 0|16@1+ (0.5,0) [0|0] "m/s" CAR
 SG_ COARSE : 23|8@0- (0.5,0) [0|0] "rad" CAR
BO_ 2147483904 WHEEL: 8 CAR
 SG_ FINE : 0|8@1+ (0.001,0) [0|0] "rad" CAR
BO_ 512 PAGES: 8 CAR
 SG_ PAGE M : 0|1@1+ (1,0) [0|0] "" CAR
 SG_ PEDAL m0 : 8|7@1+ (0.5,0) [0|0] "%" CAR
 SG_ GAP m1 : 8|8@1+ (1,0) [0|0] "" CAR
"""
