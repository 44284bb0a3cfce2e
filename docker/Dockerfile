# Build from the project's root: docker build -f docker/Dockerfile -t topicbroker .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY broker broker
COPY probes probes
RUN python -m venv /opt/topicbroker \
    && /opt/topicbroker/bin/pip install --no-cache-dir --constraint constraints.txt '.[postgres]'

FROM python:3.11-slim
RUN useradd --system --uid 10001 topicbroker && install -d -o topicbroker -m 700 /data
COPY --from=build /opt/topicbroker /opt/topicbroker
USER 10001
ENV PATH=/opt/topicbroker/bin:$PATH \
    TOPICBROKER_DATA=/data \
    TOPICBROKER_HOST=0.0.0.0 \
    TOPICBROKER_LOG_FORMAT=json
VOLUME /data
EXPOSE 8750
ENTRYPOINT ["topicbroker"]
CMD ["serve"]
