import re
from html.parser import HTMLParser

import numpy as np
from sklearn.metrics import confusion_matrix, recall_score

from mmaff_ext.visualization.learned import Learned
from mmaff_ext.visualization.report import render_report


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for key, value in attrs if key in ('src', 'href')]

    def handle_data(self, data):
        self.texts.append(data.strip())


def render(labels, predicted, names, **learned):
    results = dict(clips=len(labels), weights={}, top1={}, top5={}, mean1={})
    options = dict(class_names=names, labels=labels, predicted=predicted, curves={})
    return render_report('<i>run</i>', results, learned=learned, **options)


def test_120_classes_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels = rng.integers(119, size=5000)  # one class is predicted but never tested
    predicted = np.where(rng.random(5000) < 0.8, labels, rng.integers(120, size=5000))
    html = render(labels, predicted, [f'c{label}' for label in range(120)])
    found = np.zeros((120, 120), int)
    for true, guess, count in re.findall(r'c(\d+) → c(\d+): (\d+) of', html):
        found[int(true), int(guess)] = count
    assert np.array_equal(found, confusion_matrix(labels, predicted))
    recalls = recall_score(labels, predicted, labels=range(119), average=None)
    hardest = re.findall(r'<td>c(\d+)</td><td class="number">([\d.]+%)', html)[:15]
    worst = np.argsort(recalls, kind='stable')[:15]
    assert hardest == [(str(label), f'{recalls[label]:.1%}') for label in worst]


def test_the_strongest_link_that_is_no_bone_is_drawn_and_names_stay_text():
    topology = [[9, 5, 0], [5, 9, 5], [-2, 5, 9]]
    joints, pose = ['<b>', 'knee', '"foot"'], [[0, 0], [0, 1], [0, 2]]
    learned = Learned(1, joints, [0, 0, 1], pose, [topology], [[0.1, 0.25, 0.4]])
    page = Page(render(np.arange(2), np.ones(2, int), ['</title><img>', 'b'], joint=learned))
    assert [text for text in page.texts if re.fullmatch(r'\S+ and \S+: \S+', text)] == [
        '"foot" and <b>: -2'
    ]
    assert {'<i>run</i>', '</title><img>', '0.250'} <= set(page.texts) and 'i' not in page.tags
