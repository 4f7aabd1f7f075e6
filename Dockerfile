# A machine that only serves: docker build --target serve .
FROM python:3.11-slim-bookworm AS serve

# The fonts are for an SVG that a visitor uploads.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fontconfig fonts-liberation fonts-dejavu-core fonts-droid-fallback \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/imgsearch
COPY requirements-serve.txt ./
RUN pip install --no-cache-dir --no-deps -r requirements-serve.txt

COPY pyproject.toml README.md ./
COPY dags dags
COPY plugins plugins
COPY solr solr
COPY include include
RUN pip install --no-cache-dir --no-deps . \
    && useradd --create-home --uid 1000 imgsearch \
    && install -d -o imgsearch /data

ENV IMGSEARCH_HOME=/data/home \
    IMGSEARCH_CACHE_DIR=/data/cache \
    HF_HOME=/data/cache/hub
USER imgsearch
WORKDIR /data
CMD ["imgsearch", "serve", "--host", "0.0.0.0", "--port", "8080"]

# One image for every service that runs Python, since Spark's driver and workers must have the same libraries.
FROM python:3.11-slim-bookworm

# spark-class needs ps. Without fonts, the text of an SVG is drawn as boxes.
RUN apt-get update \
    && apt-get install -y --no-install-recommends procps \
       fontconfig fonts-liberation fonts-dejavu-core fonts-droid-fallback \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/imgsearch
COPY requirements.txt ./
RUN pip install --no-cache-dir --no-deps -r requirements.txt

# From 9.11, cuDNN no longer runs on cards before Turing, such as the P4 and the V100.
ARG CUDA=""
RUN if [ -n "$CUDA" ]; then pip install --no-cache-dir -c requirements.txt "tensorflow[and-cuda]" "nvidia-cudnn-cu12<9.11"; fi

COPY pyproject.toml README.md ./
COPY dags dags
COPY plugins plugins
COPY solr solr
COPY include include
COPY docker/install_programs.py ./
RUN pip install --no-cache-dir --no-deps . && python install_programs.py /opt/programs

ENV IMGSEARCH_HOME=/data/home \
    IMGSEARCH_CACHE_DIR=/data/cache \
    IMGSEARCH_JAVA_HOME=/opt/programs/java \
    IMGSEARCH_VMTOUCH=/opt/programs/vmtouch \
    HF_HOME=/data/cache/hub \
    JAVA_HOME=/opt/programs/java \
    SPARK_HOME=/opt/programs/spark

RUN useradd --create-home --uid 1000 imgsearch && install -d -o imgsearch /data
USER imgsearch
WORKDIR /data
CMD ["imgsearch", "--help"]
