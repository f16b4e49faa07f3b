#!/bin/sh
# Give a Python environment spaCy's en_core_web_lg. Usage: get_spacy_model.sh PYTHON
set -eu
python=$1
model=en_core_web_lg
version=3.8.0

"$python" -c "import importlib.util, sys; sys.exit(not importlib.util.find_spec('$model'))" && exit
echo "Getting $model $version (400 MB)"
"$python" -m spacy download --direct "$model-$version" --retries 1 --quiet 2>/dev/null && exit

# spaCy downloads from GitHub, which some networks block. conda-forge has the same model.
conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "spaCy could not download $model, and there is no micromamba, mamba or conda to get it" \
        "with. Install one of them, or pip install the model's wheel with $python." >&2
    exit 1
}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$conda" create --yes --quiet --prefix "$scratch/env" --no-deps --override-channels \
    --channel conda-forge "spacy-model-$model=$version"
package=$(find "$scratch/env" -type d -name "$model" -prune | head -n 1)
site=$("$python" -c "import sysconfig; print(sysconfig.get_path('purelib'))")
# The package comes last, because its presence is what marks the model as installed.
mv "$package-$version.dist-info" "$package" "$site"
