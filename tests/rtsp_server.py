"""Serves an H.264 MP4, or relays a multipart URL, at rtsp://admin:PASSWORD@127.0.0.1:PORT/cam.

The parts are JPEGs, or frames of H.264 if the URL ends in .h264. It needs the system's Python.
"""

import importlib
import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
GLib, Gst, Rtsp = (
    importlib.import_module(f"gi.repository.{n}") for n in ("GLib", "Gst", "GstRtspServer")
)

port, password, clip = sys.argv[1:]
Gst.init(None)
factory = Rtsp.RTSPMediaFactory()
if clip.startswith("http://"):
    source = f'souphttpsrc location="{clip}" is-live=true do-timestamp=true ! multipartdemux'
    payload = "jpegparse ! rtpjpegpay name=pay0"
    if clip.endswith(".h264"):  # each part is a whole frame, so the parser need not await the next
        whole = 'capssetter caps="video/x-h264,stream-format=byte-stream,alignment=au"'
        payload = f"{whole} ! h264parse ! rtph264pay name=pay0 config-interval=-1"
    factory.set_launch(f"( {source} ! {payload} )")
else:
    source = f'filesrc location="{clip}" ! qtdemux ! h264parse'
    factory.set_launch(f"( {source} ! rtph264pay name=pay0 config-interval=-1 )")
rights = "viewer, media.factory.access=true, media.factory.construct=true"
factory.add_role_from_structure(Gst.Structure.from_string(rights)[0])
token, auth = Rtsp.RTSPToken(), Rtsp.RTSPAuth()
token.set_string("media.factory.role", "viewer")
auth.add_basic(Rtsp.RTSPAuth.make_basic("admin", password), token)
server = Rtsp.RTSPServer(address="127.0.0.1", service=port)
server.set_auth(auth)
server.get_mount_points().add_factory("/cam", factory)
server.attach(None)
GLib.MainLoop().run()
