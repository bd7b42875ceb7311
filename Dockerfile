FROM python:3.13-slim AS build
RUN python -m venv /opt/wscore
WORKDIR /source
COPY requirements/runtime.txt ./
RUN /opt/wscore/bin/pip install --no-cache-dir --requirement runtime.txt
COPY pyproject.toml README.md ./
COPY app app
COPY migrations migrations
RUN /opt/wscore/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim
RUN useradd --uid 10001 --no-create-home wscore && install -d -o wscore -m 700 /data
COPY --from=build /opt/wscore /opt/wscore
# Kernels are compiled for the processor that runs them, so at first start, into the volume.
ENV PATH=/opt/wscore/bin:$PATH WSCORE_DATA_DIR=/data XDG_CACHE_HOME=/data/cache
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["wscore"]
CMD ["serve", "--host", "0.0.0.0"]
