"""What came out, held against the known list of cars."""

import base64
import re
from collections import Counter

import cv2
import numpy as np
from traffic import serial_in

from lpr.runtime.cli.watch import STOP_SECONDS

_LOSS = re.compile(r"(.*(?:not written to|set aside for|not stored in|damaged outboxes).*): (\d+)$")


class Audit:
    """`problems` is empty if every rule held. `figures` says how much was tried."""

    def __init__(self, box, cars, residents, reader):
        self._box, self._cars, self._reader = box, cars, reader
        self._residents = {number.replace(" ", "") for number in residents}
        self._lines = [line for run in box.runs for line in run.lines]
        self._plates = [line for line in self._lines if line["type"] == "plate"]
        self.problems, self.figures = [], {}

    def run(self, camera_faults):
        self._check_cars()
        self._check_pictures()
        self._check_delivery()
        self._check_matches()
        self._check_cameras(camera_faults)
        self._check_exits()
        return self

    def _expect(self, holds, problem):
        if not holds:
            self.problems.append(problem)

    def _check_cars(self):
        self._car_of = {}
        for car in self._cars:
            own = [e for e in self._plates if (e["text"], e["camera"]) == (car.text, car.lane)]
            self._expect(len(own) == 1 or car.kind == "cut", f"{car}: {len(own)} events")
            self._expect(len({e["vehicle"] for e in own}) == 1, f"{car}: not one vehicle")
            self._expect(any(e["sure"] for e in own), f"{car}: never sure")
            self._car_of |= {event["vehicle"]: car for event in own}
        visits = Counter(event["vehicle"] for event in self._plates)
        for event in self._plates:
            car = self._car_of.get(event["vehicle"])
            self._expect(car, f"this event is no car's: {event}")
            wrong = car and event["sure"] and event["text"] != car.text
            self._expect(not wrong, f"{car}: sure of {event['text']}")
        self.figures["cars"] = dict(Counter(car.kind for car in self._cars))
        self.figures["plate events"] = len(self._plates)
        self.figures["vehicles reported unsure, then sure"] = sum(n > 1 for n in visits.values())

    def _check_pictures(self):
        saved = {path.stem.partition("-")[2]: path for path in self._box.folder.glob("pictures*/*")}
        for event in self._plates:
            car = self._car_of.get(event["vehicle"])
            if car and (path := saved.get(event["id"])):
                shown = serial_in(cv2.imread(str(path)))
                self._expect(shown == car.serial, f"{car}: its picture shows car {shown}")
            if car and event["sure"]:
                data = np.frombuffer(base64.b64decode(event["crop"]), np.uint8)
                plate = self._reader.read_plate(cv2.imdecode(data, cv2.IMREAD_COLOR))
                self._expect(plate and plate.text == car.text, f"{car}: its crop is not its own")
        missing = sum(event["id"] not in saved for event in self._plates)
        counted = sum(
            n for run in self._box.runs for what, n in _losses(run) if "pictures not" in what
        )
        self._expect(missing == counted, f"{missing} pictures are missing, and {counted} counted")
        self.figures["pictures checked"] = len(self._plates) - missing
        self.figures["pictures lost to a full disk, and counted"] = counted

    def _check_delivery(self):
        box = self._box
        recorded = [line for run in box.recordings for line in run.lines]
        made = {line["id"] for line in self._lines + recorded}
        set_aside = set(box.stored("refusal NOTNULL"))
        self._expect(set_aside <= box.damaged, f"still set aside: {set_aside - box.damaged}")
        for name, events in (("webhook", box.hook.events), ("broker", box.broker.events)):
            got = Counter(event["id"] for event in events)
            lost = made - got.keys() - set_aside
            self._expect(not lost, f"the {name} never got {lost}")
            self._expect(got.keys() <= made, f"stdout lacks {got.keys() - made}")
            self._expect(all("camera" in e for e in events), f"the {name} got a damaged event")
            self.figures[f"{name}: delivered, repeated"] = len(got), len(events) - len(got)
        self.figures["events"] = len(made)
        self.figures["damaged, and set aside"] = len(set_aside)

    def _check_matches(self):
        box, lanes = self._box, {car.lane for car in self._cars}
        recorded = [line for run in box.recordings for line in run.lines]
        self._expect(
            all(line["listed"] for line in recorded), "a recording's resident is not listed"
        )
        for event in self._plates:
            due = event["sure"] and event["text"] in self._residents
            self._expect((event["match"] or event["late"]) == due, f"{event['text']}: wrong match")
        for event in box.hook.requests + box.broker.events:
            allowed = event.get("camera") in lanes and event.get("text") in self._residents
            self._expect(allowed or not event.get("match"), f"{event['id']} opened the barrier")
        self.figures["matches"] = sum(event["match"] for event in self._plates)
        self.figures["events of recordings"] = len(recorded)

    def _check_cameras(self, faults):
        for lane in {car.lane for car in self._cars}:
            states = [e for e in self._lines if e["camera"] == lane and e["type"] != "plate"]
            kinds = [event["type"] for event in states]
            alternate = kinds == ["camera_down", "camera_up"] * (len(kinds) // 2)
            self._expect(alternate, f"{lane}: down and up do not alternate")
            for name, fault, began, ended in faults:
                down = any(began <= e["time"] <= ended for e in states[::2])
                self._expect(down or name != lane, f"{lane}: {fault} at {began} was not reported")
        self.figures["camera_down events"] = sum(e["type"] == "camera_down" for e in self._lines)

    def _check_exits(self):
        for run in self._box.runs + self._box.recordings:
            status = run.process.returncode
            self._expect(status == bool(_losses(run)), f"status {status} with {_losses(run)}")
            self._expect(not run.has_logged("Traceback"), "".join(run.log))
        self.figures["slowest SIGTERM, s"] = round(max(self._box.stops), 1)
        self.figures["SIGTERM within its limit"] = max(self._box.stops) < STOP_SECONDS


def _losses(run):
    return [(found[1], int(found[2])) for line in run.log if (found := _LOSS.match(line))]
