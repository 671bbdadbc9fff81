import yaml

from .helpers import ROOT


def test_the_index_lists_every_config_and_claims_no_weights_or_results():
    (name,) = yaml.safe_load((ROOT / 'model-index.yml').read_text())['Import']
    metafile = yaml.safe_load((ROOT / name).read_text())
    (collection,) = metafile['Collections']
    assert (ROOT / collection['README']).is_file()
    configs = [path for path in ROOT.glob('configs/**/*.py') if path.parent.name != '_base_']
    assert sorted(ROOT / model['Config'] for model in metafile['Models']) == sorted(configs)
    for model in metafile['Models']:
        assert model.keys() == {'Name', 'Config', 'In Collection', 'Metadata'}
        assert (model['Name'], model['In Collection']) == ((ROOT / model['Config']).stem, 'MMAFF')
        data = model['Metadata']['Training Data'].removesuffix('-3D')
        assert f'_{data.lower().replace("-", "_")}_' in model['Name']
