# From the project's root: docker build --file deploy/Dockerfile --tag inferry .

FROM python:3.12-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN ./dev wheel \
    && python -m venv /opt/inferry \
    && /opt/inferry/bin/pip install --no-cache-dir "$(echo dist/*.whl)[openvino]"

FROM python:3.12-slim-bookworm
COPY --from=build /opt/inferry /opt/inferry
ENV PATH=/opt/inferry/bin:$PATH \
    INFERRY_CACHE=/tmp/inferry \
    HF_HOME=/tmp/huggingface \
    HF_HUB_DISABLE_TELEMETRY=1
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8000 8001
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:8000/v2/health/ready', timeout=5)"]
# Beyond loopback the server refuses to start without INFERRY_API_KEY, or --no-auth.
ENTRYPOINT ["inferry", "serve", "--host=0.0.0.0"]
CMD ["/models"]
