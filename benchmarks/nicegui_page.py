"""The dashboard's peer: a smaller page on NiceGUI, fed by the same code from the same bus."""

from nicegui import app, ui

from driveprint_dashboard.car import CarView
from driveprint_dashboard.fleet import Fleet
from driveprint_proto.service import Service, service_options

parser = service_options("dashboard")
parser.add_argument("--port", type=int, required=True)
options = parser.parse_args()
service = Service(options, observer=True)
fleet = Fleet(service)
service.join()


def listen() -> None:
    service.poll(0)
    while fleet.has_backlog:
        service.poll(0)
    fleet.update_subscriptions()


@ui.page("/")
def page() -> None:
    title, speed = ui.html("", tag="h1", sanitize=False), ui.circular_progress(max=180)
    pedal, gap = ui.linear_progress(), ui.label()
    words = {name: ui.label() for name in ("state", "cruise", "comfort")}
    charts = [ui.echart({"xAxis": {}, "yAxis": {}, "animation": False}) for _ in range(2)]

    def update() -> None:
        fleet.visit()
        if not (history := fleet.default and fleet.default.history):
            return
        car = CarView(history)
        title.content, gap.text = car.headline(ended=False).title, str(car.leader())
        speed.value, pedal.value = car.speed_kmh or 0, (car.pedal or 0) / 100
        for card in car.cards:
            if card.name in words:
                words[card.name].text = card.words
        for chart, timeline in zip(
            charts,
            (history.timeline("identity", history.apps["identity"].charts[0]), history.overview()),
            strict=True,
        ):
            chart.options["series"] = [
                {"type": "line", "symbol": "none", "data": list(line.cells.items())}
                for line in timeline.lines
            ]
            chart.update()

    update()
    ui.timer(0.15, update)


app.timer(0.05, listen)
ui.run(host="127.0.0.1", port=options.port, reload=False, show=False, show_welcome_message=False)
