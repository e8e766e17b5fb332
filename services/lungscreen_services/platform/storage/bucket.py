"""The store on an S3-compatible server."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from lungscreen.errors import SetupError, UnavailableError
from lungscreen_services.platform.config.settings import Settings
from lungscreen_services.platform.storage.store import Store, files_in

TRANSFERS = 8
ONE_THREAD = TransferConfig(use_threads=False, multipart_threshold=2**28, multipart_chunksize=2**26)


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (ClientError, BotoCoreError, Boto3Error) as error:
        code = getattr(error, "response", {}).get("Error", {}).get("Code") if isinstance(error, ClientError) else None
        if code in ("NoSuchKey", "404"):
            raise FileNotFoundError("a stored file is missing") from error
        raise UnavailableError(f"the object store {f'answers {code}' if code else 'does not answer'}") from error


def _each(task: Callable[[Any], object], items: Iterable[Any]) -> None:
    with _outages(), ThreadPoolExecutor(TRANSFERS) as pool:
        list(pool.map(task, items))


class BucketStore(Store):
    trusted_seconds = 5.0  # a look is a request, and a missing bucket refuses writes by itself

    def __init__(self, settings: Settings, scratch: Path) -> None:
        super().__init__(scratch)
        endpoint, _, self._bucket = str(settings.s3_url).rstrip("/").rpartition("/")
        # Named outright, or the client would go looking for credentials on the network.
        if not (settings.s3_access_key and settings.s3_secret_key):
            raise SetupError("LUNGSCREEN_S3_URL needs LUNGSCREEN_S3_ACCESS_KEY and LUNGSCREEN_S3_SECRET_KEY")
        options = {"connect_timeout": 5, "read_timeout": 30, "retries": {"total_max_attempts": 2}, "proxies": {}}
        self._client = boto3.client(
            "s3",
            settings.s3_region,
            endpoint_url=endpoint,
            aws_access_key_id=settings.s3_access_key,
            aws_secret_access_key=settings.s3_secret_key.get_secret_value(),
            config=Config(s3={"addressing_style": "path"}, request_checksum_calculation="when_required", **options),
        )

    def take(self, folder: Path, prefix: str) -> None:
        def upload(name: str) -> None:
            self._client.upload_file(folder / name, self._bucket, f"{prefix}/{name}".lstrip("/"), Config=ONE_THREAD)

        _each(upload, files_in(folder))

    @contextmanager
    def reading(self, prefix: str, wanted: Callable[[str], bool] | None = None) -> Iterator[Path]:
        with self.scratch() as folder:

            def download(name: str) -> None:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("wb") as file:
                    body = self._client.get_object(Bucket=self._bucket, Key=f"{prefix}/{name}")["Body"]
                    file.writelines(body.iter_chunks(2**20))

            _each(download, filter(wanted, [key.removeprefix(f"{prefix}/") for key, _ in self.keys(prefix)]))
            yield folder

    def write(self, key: str, data: bytes) -> None:
        with _outages():
            self._client.put_object(Bucket=self._bucket, Key=key, Body=data)

    def read(self, key: str, start: int = 0, size: int | None = None) -> bytes:
        part = {} if size is None else {"Range": f"bytes={start}-{start + size - 1}"}
        with _outages():
            return self._client.get_object(Bucket=self._bucket, Key=key, **part)["Body"].read()

    def keys(self, prefix: str = "") -> Iterator[tuple[str, float]]:
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._bucket, Prefix=prefix and f"{prefix}/"
        )
        with _outages():
            for item in itertools.chain.from_iterable(page.get("Contents", ()) for page in pages):
                yield item["Key"], item["LastModified"].timestamp()

    def delete(self, key: str) -> None:
        self.delete_files([under for under, _ in self.keys(key)] or [key])

    def delete_files(self, keys: Collection[str]) -> None:
        _each(lambda each: self._client.delete_object(Bucket=self._bucket, Key=each), keys)
