"""Phones: the exports of sensor apps, and the turn from the phone's axes to the car's."""
