# One image for every service. Build it from the repository's root:
#   docker build -f deploy/Dockerfile -t driveprint .
# BASE needs bash and Python 3.11 or later, with venv and a shared libpython.
# `--build-arg SIMULATOR=no` leaves out the RTL back end, which is most of the image.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS tools
ENV PYTHONUNBUFFERED=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --quiet --no-cache-dir uv

# A stage apart, so that only a change of the locked versions installs the libraries again.
FROM tools AS lock
ARG SIMULATOR=yes
COPY pyproject.toml uv.lock /src/
RUN case "$SIMULATOR" in \
        yes) choice="--extra simulator" ;; \
        no) choice="--prune cocotb --prune py-rattler" ;; \
        *) echo "SIMULATOR must be yes or no" >&2 && exit 1 ;; \
    esac \
    && cd /src && /opt/uv/bin/uv export --quiet --frozen --no-default-groups --no-emit-project \
        --extra mf4 $choice --no-header --output-file /requirements.txt

# Where a library has no wheel, as cocotb has none for Arm, this stage gets a compiler to build it.
FROM tools AS libraries
ENV VIRTUAL_ENV=/opt/driveprint
COPY --from=lock /requirements.txt /opt/
RUN python3 -m venv --without-pip $VIRTUAL_ENV \
    && install="/opt/uv/bin/uv pip install --quiet --require-hashes -r /opt/requirements.txt" \
    && { $install --no-build \
        || { apt-get update -qq && apt-get install -y -qq --no-install-recommends g++ python3-dev \
            && $install; }; }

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

COPY --from=libraries /opt/driveprint /opt/driveprint

# The download of `driveprint hdl setup`, from the two files that it needs: it is the slowest step.
COPY lib/driveprint/errors.py /setup/driveprint/
COPY hdl/driveprint_hdl/toolchain.py /setup/
ARG SIMULATOR=yes
RUN [ "$SIMULATOR" = no ] || { cd /setup && python -B -c "import toolchain; toolchain.install()" \
    && rm -rf /opt/cache/driveprint/packages /opt/cache/rattler; }

COPY . /src
RUN /opt/uv/bin/uv pip install --quiet --no-deps /src \
    && { [ "$SIMULATOR" = no ] || driveprint hdl setup; }
USER 10001:10001
