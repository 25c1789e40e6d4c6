# One image for every service. Build it from the repository's root:
#   docker build -f deploy/Dockerfile -t driveprint .
# BASE needs bash and Python 3.11 or later, with venv and a shared libpython.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS tools
ENV PYTHONUNBUFFERED=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --quiet --no-cache-dir uv

# A stage apart, so that only a change of the locked versions installs the libraries again.
FROM tools AS lock
COPY pyproject.toml uv.lock /src/
RUN cd /src && /opt/uv/bin/uv export --quiet --frozen --no-default-groups --no-emit-project \
        --no-header --output-file /requirements.txt

FROM tools
# The services run side by side, so a thread pool in each would only make them fight for the cores.
ENV VIRTUAL_ENV=/opt/driveprint PATH=/opt/driveprint/bin:$PATH XDG_CACHE_HOME=/opt/cache \
    DRIVEPRINT_HOME=/profiles DRIVEPRINT_KEYS=/keys MPLCONFIGDIR=/tmp/matplotlib \
    OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1
WORKDIR /tmp
CMD ["driveprint", "--help"]
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp driveprint \
    && install -d -o driveprint -g driveprint -m 700 /profiles \
    && install -d -o driveprint -g driveprint -m 750 /keys

COPY --from=lock /requirements.txt /opt/
RUN python3 -m venv --without-pip $VIRTUAL_ENV \
    && /opt/uv/bin/uv pip install --quiet --require-hashes --requirements /opt/requirements.txt

# The download of `driveprint hdl setup`, from the two files that it needs: it is the slowest step.
COPY lib/driveprint/errors.py /setup/driveprint/
COPY hdl/driveprint_hdl/toolchain.py /setup/
RUN cd /setup && python -B -c "import toolchain; toolchain.install()" \
    && rm -rf /opt/cache/driveprint/packages /opt/cache/rattler

COPY . /src
RUN /opt/uv/bin/uv pip install --quiet --no-deps /src && driveprint hdl setup
USER 10001:10001
