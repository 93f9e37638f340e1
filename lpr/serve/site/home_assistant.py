"""The retained messages from which Home Assistant's MQTT discovery makes a site's entities."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

_PREFIX = "homeassistant"
_KINDS = ["match", "denied", "listed", "unlisted", "unsure"]
_EVENT = """{{ {"event_type": "match" if value_json.match
 else "denied" if value_json.listed and value_json.listed.deny
 else "listed" if value_json.listed else "unlisted" if value_json.sure else "unsure",
 "plate": value_json.text, "confidence": value_json.confidence, "listed": value_json.listed,
 "vehicle": value_json.vehicle} | tojson }}""".replace("\n", "")


def slug(name: str) -> str:
    """Fit for a topic or an entity's id, and different for different names."""
    if (plain := re.sub(r"[^A-Za-z0-9_-]", "_", name)) == name:
        return name
    return f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def availability_topic(topic: str) -> str:
    return f"{topic}/availability"


def camera_topic(topic: str, camera: str) -> str:
    return f"{topic}/cameras/{slug(camera)}"


def discovery(topic: str, camera: str) -> Iterator[tuple[str, str]]:
    """Topics and payloads for one camera, whose events go to `topic` among those of others.

    The entities pick from those events, so that the broker retains no plate.
    """
    # Jinja reads a JSON string alike, but for JSON's surrogate pairs.
    name = json.dumps(camera, ensure_ascii=False)
    is_own = f'value_json.type == "plate" and value_json.camera == {name}'
    entities: dict[str, dict[str, Any]] = {
        "sensor": {
            "name": f"{camera} plate",
            "icon": "mdi:car",
            "state_topic": topic,
            "value_template": f"{{{{ value_json.text if {is_own} else this.state }}}}",
        },
        "event": {
            "name": f"{camera} vehicle",
            "state_topic": topic,
            "event_types": _KINDS,
            "value_template": f"{{% if {is_own} %}}{_EVENT}{{% endif %}}",
        },
        "binary_sensor": {
            "name": f"{camera} camera",
            "device_class": "connectivity",
            "state_topic": camera_topic(topic, camera),
            "payload_on": "up",
            "payload_off": "down",
        },
    }
    box = f"lpr-edge_{slug(topic)}"
    for kind, entity in entities.items():
        entity["unique_id"] = f"{box}_{slug(camera)}_{kind}"
        entity["availability_topic"] = availability_topic(topic)
        entity["device"] = {"identifiers": [box], "name": "Plate reader", "model": "lpr-edge"}
        yield f"{_PREFIX}/{kind}/{box}/{slug(camera)}/config", json.dumps(entity)
