# Tools go into .tools/ and intermediate files into build/. `make clean` removes both.
export PATH := $(CURDIR)/.tools/dev/bin:$(CURDIR)/.tools/run/bin:$(CURDIR)/.tools/test/bin:$(PATH):/usr/sbin

# What `make image` puts in: names, "core" or "all", and -NAME to leave one out.
SUITES := all
IMAGE := mitpack.sif
SLIM := mitpack-slim.sif
ARM := mitpack-slim-aarch64.sif
TOOLCHAIN := mitpack-toolchain.sif
IMAGE_SOURCES := apptainer.def pyproject.toml LICENSE NOTICE site/hugo.toml \
	$(shell find image provisioners runner suites site/assets site/layouts -type f -not -name '*.pyc')
# The workloads' layer is built again only when one of these changes, and not for a change of the runner.
WORKLOAD_SOURCES := apptainer.def $(addprefix image/,install.sh steps.sh dpkg-excludes take_from_conda.py tools/conda.py) \
	$(addprefix image/pins/,debian.txt fetch.txt python.txt) $(shell find suites -type f -not -name suite.toml -not -name '*.pyc')
SCRIPTS := .ci/run image/mitpack image/as-caller $(wildcard provisioners/* site/*.sh) $(shell find benchmarks image suites tests -name '*.sh' -o -name provision)

.PHONY: FORCE run image toolchain-image site check-pull-request release test lint test-fast test-image test-guest test-reboots test-arm reference bench fuzz pins clean

run: $(SLIM)
	@image/first-figure.sh $(SLIM)

image: $(IMAGE)

toolchain-image: $(TOOLCHAIN)

site: .tools/dev/done .tools/test/done
	mitpack site --cache build/site-cache

# This checkout's mitpack checks what CLONE adds to BASE.
export BASE ?= origin/main
CLONE := .
check-pull-request: .tools/dev/done .tools/test/done
	@cd $(CLONE) && "$(CURDIR)/site/check-pull-request.sh" "$$BASE"

release: $(IMAGE) $(SLIM) $(ARM)
	image/release.sh "$$TAG" dist $^

$(IMAGE): build/workloads $(IMAGE_SOURCES)
	@image/build.sh $< $@ "$$(cat build/suites)"

$(SLIM): build/workloads-core $(IMAGE_SOURCES)
	@image/build.sh $< $@ core

$(ARM): build/workloads-core-aarch64 $(IMAGE_SOURCES)
	@image/tools/emulated.sh image/build.sh $< $@ core

$(TOOLCHAIN): $(IMAGE_SOURCES) build/suites | .tools/run/done build/base
	@image/build.sh build/base $@ "$$(cat build/suites)" yes

build/workloads: $(WORKLOAD_SOURCES) build/suites | .tools/run/done build/base
	@image/build.sh build/base $@ "$$(cat build/suites)"

build/workloads-core: $(WORKLOAD_SOURCES) | .tools/run/done build/base
	@image/build.sh build/base $@ core

build/workloads-core-aarch64: $(WORKLOAD_SOURCES) | .tools/run/done build/base-aarch64
	@image/tools/emulated.sh image/build.sh build/base-aarch64 $@ core

# Touched only when the choice changes, which then rebuilds the image.
build/suites: FORCE
	@mkdir -p $(@D)
	@chosen=$$(image/choose-suites.sh '$(SUITES)') && { [ "$$chosen" = "$$(cat $@ 2>/dev/null)" ] || echo "$$chosen" >$@; }

build/base: | .tools/run/done
	@image/base.sh $@

build/base-aarch64: | .tools/run/done
	@image/tools/emulated.sh image/base.sh $@ arm64

.tools/fetch/done: image/pins/fetch.txt
	@image/tools/venv.sh $(@D) $<
	@touch $@

.tools/run/done .tools/test/done: .tools/%/done: image/pins/conda-%.txt .tools/fetch/done
	@echo "Fetching into $(@D): $$(sed -n '1s/^# //p' $<)"
	@RATTLER_CACHE_DIR=.tools/cache .tools/fetch/bin/python image/tools/conda.py $< $(@D)
	@touch $@

.tools/dev/done .tools/bench/done: .tools/%/done: image/pins/%.txt pyproject.toml
	image/tools/venv.sh $(@D) $<
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-deps --editable .
	@touch $@

.tools/axe/done: $(wildcard image/pins/axe/*.json) | .tools/test/done
	mkdir -p $(@D) && cp $^ $(@D) && cd $(@D) && npm ci --silent --ignore-scripts
	@touch $@

lint: .tools/dev/done .tools/test/done
	ruff check .
	ruff format --check .
	mypy
	lint-imports --no-logo
	shellcheck --external-sources $(SCRIPTS)
	actionlint
	zizmor --offline --quiet .github

# Everything that needs no image.
test-fast: lint .tools/axe/done
	image/tools/host-packages.sh gcc libc6-dev git chromium mount fio strace
	pytest -m 'not image' --numprocesses 2

# The full and the slim image under Apptainer, Docker, Podman and Slurm.
test-image: .tools/dev/done .tools/test/done $(SLIM) $(IMAGE)
	tests/with-containers.sh $(IMAGE) $(SLIM) pytest tests/image

# In emulated guests: one unattended study and one power cut, or every kind of host, every study and every fault.
GUEST_TESTS := MITPACK_SLIM=$(abspath $(SLIM)) MITPACK_APPTAINER=$(CURDIR)/.tools/run/bin/apptainer pytest tests/guest
test-guest: .tools/dev/done $(SLIM) | $(BEFORE_GUEST)
	$(GUEST_TESTS) -m 'not reboots'

# Two tests run at a time, and share their snapshots.
test-reboots: .tools/dev/done $(SLIM)
	snapshots=$$(mktemp -d -p /var/tmp) && trap 'rm -rf "$$snapshots"' EXIT && \
		MITPACK_GUESTS=$$snapshots $(GUEST_TESTS) --numprocesses 2 --maxschedchunk 1 --verbose --durations 0

test-arm: .tools/dev/done $(ARM)
	MITPACK_ARM=$(abspath $(ARM)) image/tools/emulated.sh pytest tests/arm

# Two parts at a time, since a build mostly waits for downloads, and a guest uses one core.
# Building and testing the images takes longest, so the guest waits for the fast tests and leaves the other job to that.
test: .tools/dev/done .tools/test/done .tools/run/done
	$(MAKE) --jobs 2 --output-sync test-image test-fast test-guest BEFORE_GUEST=test-fast

# The figures of docs/development.md, but for those of steadiness.py, which needs a device. Run nothing else meanwhile.
bench: export PATH := $(CURDIR)/.tools/bench/bin:$(PATH)
bench: .tools/bench/done .tools/dev/done .tools/test/done $(IMAGE)
	for name in overhead container efficiency; do python benchmarks/$$name.py $(IMAGE) || exit; done
	for question in by-hand placements; do python benchmarks/services.py $(IMAGE) $$question || exit; done
	for name in inputs accounting recurring estimates fleet site_build simulation; do python benchmarks/$$name.py || exit; done
	MITPACK_KILLS=100 pytest --quiet tests/run/test_faults.py

reference: .tools/dev/done
	page=$$(python tools/reference.py) && printf '%s\n' "$$page" >docs/reference.md

fuzz: .tools/bench/done
	mkdir -p build/fuzz
	.tools/bench/bin/python tests/fuzz.py -max_total_time=300 -artifact_prefix=build/fuzz/

# Needs uv on PATH. The conda pins take their packages from the first line of each file.
PIN := uv pip compile --quiet --generate-hashes --no-header --no-annotate --universal
pins: .tools/fetch/done
	$(PIN) --python-version 3.13 pyproject.toml -o image/pins/python.txt
	echo py-rattler | $(PIN) --python-version 3.10 - -o image/pins/fetch.txt
	$(PIN) --python-version 3.11 pyproject.toml --group dev -o image/pins/dev.txt
	$(PIN) --python-version 3.11 pyproject.toml --group bench -o image/pins/bench.txt
	set -f; for pins in $(wildcard image/pins/conda-*.txt suites/*/conda.txt); do \
		new=$$(.tools/fetch/bin/python image/tools/conda.py --pin $$(sed -n '1s/^# //p' $$pins)) && echo "$$new" >$$pins; \
	done

clean:
	rm -rf .tools build public $(IMAGE) $(SLIM) $(ARM) $(TOOLCHAIN)
