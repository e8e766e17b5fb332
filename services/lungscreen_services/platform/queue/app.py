"""The app for Celery's own tools: `celery --app lungscreen_services.platform.queue.app inspect active`, and Flower."""

from lungscreen.errors import SetupError
from lungscreen_services.platform.config.settings import load_settings
from lungscreen_services.platform.queue.queues import make_celery

_url = load_settings().redis_url
if _url is None:
    raise SetupError("set LUNGSCREEN_REDIS_URL; `lungscreen serve` writes its own to redis.url in the data folder")
app = make_celery(_url.get_secret_value())
